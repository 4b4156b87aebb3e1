import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { freePort } from '../support/free-port.js';
import { temporaryFolder } from '../support/host/process.js';
import { agentInfo, type FileServer, serveFiles } from '../support/provisioning/agent-files.js';
import { type Site, startSite } from '../support/provisioning/site.js';
import { attachQemu, IMAGES, SERVICE } from './machine.js';

const BUILT = join(import.meta.dirname, '../../.cache/qemu');
const PATIENTLY = { timeout: 240_000, interval: 500 };
const folder = temporaryFolder();
let site: Site;
let web: FileServer;

beforeAll(async () => {
  execFileSync('bash', [join(import.meta.dirname, 'build-guest.sh'), BUILT]);
  web = await serveFiles({
    ...Object.fromEntries(['kernel', 'ramdisk', 'esp', 'disk'].map((name) => [name, join(BUILT, name)])),
    isolinux: '/usr/lib/ISOLINUX/isolinux.bin',
    ldlinux: '/usr/lib/syslinux/modules/bios/ldlinux.c32',
  });
  const env = {
    STATEHOUSE_CREDENTIALS: 'ada:operator:an-operators-long-secret',
    STATEHOUSE_ALLOWED_ADDRESSES: '127.0.0.1',
    STATEHOUSE_PUBLIC_URL: `http://${SERVICE}`,
    STATEHOUSE_ISOLINUX_BIN: web.urlOf('isolinux'),
    STATEHOUSE_LDLINUX_C32: web.urlOf('ldlinux'),
  };
  site = await startSite(env, { authorization: 'Bearer an-operators-long-secret' });
  await site.service.restart({ STATEHOUSE_MEDIA_URL: site.service.url });
});
afterAll(async () => {
  await site?.stop();
  web?.close();
  rmSync(folder, { recursive: true });
});

async function deploying(boot_mode: string, role: string, fields = {}) {
  const agentPort = await freePort();
  const server = await site.server({
    deploy: 'direct',
    fields,
    driverInfo: {
      ...agentInfo(web),
      kernel_append_params: `console=ttyS0 quiet role=${role} forwarded=${agentPort} text=$a;b`,
    },
    instanceInfo: {
      capabilities: { boot_mode },
      image_source: `http://${IMAGES}/disk`,
      image_checksum: createHash('md5')
        .update(readFileSync(join(BUILT, 'disk')))
        .digest('hex'),
    },
  });
  const disk = join(folder, server.uuid);
  writeFileSync(disk, '');
  truncateSync(disk, 64 * 1024 * 1024);
  const qemu = attachQemu(server.bmc, {
    disk,
    agentPort,
    imagesPort: web.port,
    servicePort: Number(new URL(site.service.url).port),
  });
  onTestFinished(qemu.powerOff);
  await server.verb('active');
  const prints = (text: string) => vi.waitFor(() => expect(qemu.console()).toContain(text), PATIENTLY);
  return { ...server, prints };
}

test.each(['bios', 'uefi'])(
  'by %s, a guest boots our media, writes its disk, and the installed system runs',
  async (mode) => {
    const server = await deploying(mode, 'agent');
    await server.prints(`GUEST agent RUNS BY ${mode}`);
    await server.prints(' text=$a;b ');
    await vi.waitFor(
      async () => expect((await server.show()).provision_state).toMatch(/active|failed/),
      PATIENTLY,
    );
    await server.reach('active');
    await server.prints(`GUEST installed RUNS BY ${mode}`);
    expect(server.boots()).toEqual(['cdrom', 'disk']);
  },
);

test('a guest that stays silent times out, and xorriso reads its media as we meant it', async () => {
  const network_data = { links: [], networks: [], services: [] };
  const server = await deploying('bios', 'silent', { network_data });
  await server.prints('GUEST silent RUNS');

  const iso = join(folder, 'boot.iso');
  writeFileSync(iso, Buffer.from(await (await fetch(server.bmc.image!)).arrayBuffer()));
  const unpacked = join(folder, 'iso');
  const report = execFileSync(
    'xorriso',
    ['-osirrox', 'on', '-indev', iso, '-pvd_info', '-report_el_torito', 'plain', '-extract', '/', unpacked],
    { encoding: 'utf8', stdio: 'pipe' },
  );
  expect(report).toMatch(
    new RegExp(`Volume Id +: config-2[^]*Publisher Id +: ${server.uuid}[^]*1 +BIOS[^]*2 +UEFI`),
  );
  expect(JSON.parse(readFileSync(join(unpacked, 'openstack/latest/network_data.json'), 'utf8'))).toEqual(
    network_data,
  );
  expect(readFileSync(join(unpacked, 'initrd')).equals(readFileSync(join(BUILT, 'ramdisk')))).toBe(true);

  // A short timeout from the start could come before the guest had booted. Ending maintenance starts it afresh.
  await site.api.put(`nodes/${server.uuid}/maintenance`, {});
  await server.set('/driver_info/deploy_callback_timeout', 3);
  await site.api.delete(`nodes/${server.uuid}/maintenance`);
  expect((await server.reach('deploy failed')).last_error).toMatch(/wait for the agent to call back/);
  expect([server.bmc.power, server.bmc.image]).toEqual(['Off', undefined]);
});
