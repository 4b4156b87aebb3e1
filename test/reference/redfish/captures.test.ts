import { describe, expect, test } from 'vitest';
import type { Quirk } from '../../../src/products/ironic/redfish/emulator/index.js';
import { checkBmc } from '../../../src/products/ironic/redfish/index.js';
import { BOOTED_ONCE, bench, eject, outbound, powerOff, powerOn } from '../../support/redfish/bench.js';
import { MOCKUPS } from './mockups.js';

// A capture holds no write behaviour, so each is served with the quirks reported for its vendor.
const CAPTURES: {
  name: string;
  quirks: Quirk[];
  system?: string;
  found: object;
  nics: number;
  slot?: string;
}[] = [
  {
    name: 'dell-idrac9',
    quirks: ['same-state-conflict', 'busy-after-eject', 'eject-empty-refused', 'few-sessions'],
    found: { cpus: 72, memory_mb: 524_288, vendor: 'Dell Inc.' },
    nics: 5,
    slot: 'Systems/System.Embedded.1/VirtualMedia/1',
  },
  {
    name: 'dmtf-rackmount1',
    quirks: [],
    found: { cpus: 16, memory_mb: 98_304, vendor: 'Contoso' },
    nics: 2,
    slot: 'Systems/437XR1138R2/VirtualMedia/CD1',
  },
  {
    name: 'hpe-ilo5',
    quirks: ['etag-weak', 'identity-refused', 'boot-locked-in-post'],
    found: { cpus: 256, memory_mb: 1_048_576, vendor: 'HPE' },
    nics: 7,
    slot: 'Managers/1/VirtualMedia/2',
  },
  {
    name: 'lenovo-xcc',
    quirks: ['etag-required', 'ext-slots-only', 'first-power-on-ignored'],
    found: { cpus: 128, memory_mb: 1_048_576, vendor: 'Lenovo' },
    nics: 4,
    slot: 'Systems/1/VirtualMedia/EXT1',
  },
  {
    name: 'nvidia-dgx-ami',
    quirks: ['etag-required', 'boot-needs-all-fields', 'paged-collections'],
    system: 'DGX',
    found: { cpus: 224, memory_mb: 2_097_152, vendor: 'NVIDIA' },
    nics: 5,
  },
  {
    name: 'nvidia-gh200-openbmc',
    quirks: [],
    system: 'System_0',
    // It names no maker, and no instruction set.
    found: { cpus: 144, memory_mb: 983_040, cpu_arch: undefined },
    nics: 0,
    slot: 'Managers/BMC_0/VirtualMedia/USB2',
  },
  {
    name: 'supermicro',
    quirks: ['usb-cd', 'boot-omitted-fields-reset', 'insert-image-only', 'plain-image-urls'],
    found: { cpus: 128, memory_mb: 2_097_152, vendor: 'Supermicro' },
    nics: 11,
    slot: 'Managers/1/VirtualMedia/VirtualMedia1',
  },
];

test('every capture is covered', () => {
  expect(Object.keys(MOCKUPS).sort()).toEqual(CAPTURES.map(({ name }) => name));
});

describe.each(CAPTURES)('$name', ({ name, quirks, system, found, nics, slot }) => {
  const serve = () => bench({ mockup: MOCKUPS[name], quirks }, { redfish_system_id: system });

  test('powers off, and on from the network', async () => {
    const { server, run } = await serve();
    await run(powerOff);
    expect(server.power).toBe('Off');
    await run((bmc, memo) => bmc.ensureBoot({ device: 'pxe', persistent: true }, memo));
    await run(powerOn);
    expect(server.boots).toEqual([{ device: 'pxe', image: undefined, mode: 'uefi' }]);
  });

  test('is inspected', async () => {
    const { call } = await serve();
    const { properties, macs } = await call((bmc) => bmc.inspect());
    // No capture includes its storage, so local_gb is rightly unknown.
    expect(properties).toEqual({ cpu_arch: 'x86_64', ...found });
    expect(macs.filter((mac) => /^([\da-f]{2}:){5}[\da-f]{2}$/.test(mac))).toHaveLength(nics);
  });

  test(
    slot ? 'boots virtual media, as the check foretells' : 'is refused for want of a media slot',
    async () => {
      const { server, driverInfo, deploy, run, sent } = await serve();
      const report = await checkBmc({ outbound, driverInfo });
      expect([report.deploy, server.writes]).toEqual([slot ? 'ready' : 'blocked', []]);
      if (!slot) return expect(deploy()).rejects.toMatchObject({ kind: 'no-media-slot' });
      await deploy();
      expect(server.boots).toEqual(BOOTED_ONCE);
      expect(sent('insert').at(-1)!.path).toContain(slot);
      await run(eject);
      expect(server.image).toBeUndefined();
    },
  );
});

test('the DGX needs its system named', async () => {
  const { deploy } = await bench({ mockup: MOCKUPS['nvidia-dgx-ami'] });
  await expect(deploy()).rejects.toThrow(/has 2 systems.*Systems\/DGX/);
});
