import { afterEach, expect, test } from 'vitest';
import type { Quirk } from '../../../src/products/ironic/redfish/emulator/index.js';
import { useSite } from '../../support/provisioning/site.js';
import { MOCKUPS } from '../redfish/mockups.js';

const site = useSite();

// The captures share MAC addresses, so only one can be enrolled at a time.
afterEach(async () => {
  for (const { uuid } of await site.api.all('nodes')) await site.api.delete(`nodes/${uuid}`);
});

async function inspected(name: string, driverInfo = {}) {
  // Only UsbCd boots virtual media on Supermicro, which a capture's documents cannot show.
  const quirks: Quirk[] = name === 'supermicro' ? ['usb-cd'] : [];
  const server = await site.server({
    state: 'enroll',
    driverInfo,
    bmc: { mockup: MOCKUPS[name], quirks },
  });
  await server.take('manage', 'manageable');
  expect((await server.take('inspect', 'manageable')).properties.cpus).toBeGreaterThan(0);
  await server.take('provide', 'available');
  return server;
}

test.for(['dell-idrac9', 'dmtf-rackmount1', 'hpe-ilo5', 'lenovo-xcc', 'supermicro'])(
  'a node on the capture %s is inspected, installed and undeployed',
  async (name) => {
    const server = await inspected(name);
    server.installsItself();
    await server.take('active', 'active');
    expect(server.boots()).toEqual(['cdrom', 'disk']);
    await server.take('deleted', 'available');
    expect([server.bmc.power, server.bmc.image]).toEqual(['Off', undefined]);
  },
);

test('a node on the capture with no media slot fails its deploy untouched, and can be undeployed', async () => {
  const server = await inspected('nvidia-dgx-ami', { redfish_system_id: 'DGX' });
  expect((await server.take('active', 'deploy failed')).last_error).toMatch(/virtual media/i);
  expect(server.writes()).toEqual([]);
  await server.take('deleted', 'available');
});

test('the capture with no MACs says so at inspection, and is installed through a port that was added by hand', async () => {
  const server = await inspected('nvidia-gh200-openbmc', { redfish_system_id: 'System_0' });
  expect((await server.history()).map(({ note }) => note).join()).toContain('reports no MAC address');
  server.installsItself();
  await server.take('active', 'active');
  expect(server.boots()).toEqual(['cdrom', 'disk']);
});
