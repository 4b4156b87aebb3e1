import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectRefusal } from '../../support/ironic-api/api.js';
import {
  agentInfo,
  type FileServer,
  madeUpFiles,
  serveFiles,
} from '../../support/provisioning/agent-files.js';
import {
  OPERATOR as headers,
  holdStep,
  IMAGE,
  type ServerOptions,
  type Site,
  startSiteForAgents,
  stepsOf,
} from '../../support/provisioning/site.js';
import { eventually, onMicrosoftEngine } from '../../support/service.js';

const FILES = madeUpFiles();
let site: Site;
let web: FileServer;

beforeAll(async () => {
  const env = {
    STATEHOUSE_FILES_SCHEDULE: '*/2 * * * * *',
    STATEHOUSE_KERNEL_APPEND_PARAMS: 'nofb',
  };
  [site, web] = await Promise.all([
    startSiteForAgents(env),
    serveFiles({ ...FILES, 'login.html': Buffer.from('<p>'), empty: Buffer.alloc(0) }),
  ]);
});
afterAll(async () => {
  await site.stop();
  web.close();
});

const server = ({ driverInfo, ...options }: ServerOptions = {}) =>
  site.server({ deploy: 'direct', driverInfo: { ...agentInfo(web), ...driverInfo }, ...options });
const bytesOf = async (answer: Response) => Buffer.from(await answer.arrayBuffer());

test('the token travels with the media, whose address is secret and ends with the boot', async () => {
  const network_data = {
    links: [{ id: 'eth0', type: 'phy', ethernet_mac_address: '52:54:00:00:00:01' }],
    networks: [],
    services: [],
  };
  const node = await server({
    driverInfo: { kernel_append_params: '%default% console=ttyS0 motd="a; reboot $x"' },
    instanceInfo: {
      image_source: `${site.image.image_source}?sig=signed-part`,
      root_device: { serial: 'D1' },
    },
    fields: { network_data },
  });
  const writing = holdStep(node, 'write_image');
  await node.verb('active');
  await writing.reached;

  const lookup = await site.service.get(`/v1/lookup?addresses=${node.bmc.macs[0]}`);
  expect(lookup.body.config.agent_token).toBe('******');
  expect(lookup.body.node.instance_info).toEqual({ root_device: { serial: 'D1' } });

  const url = node.bmc.image!;
  const iso = await bytesOf(await fetch(url));
  const token = node.agent.token!;
  for (const part of [FILES.kernel, FILES.ramdisk, FILES.esp, JSON.stringify(network_data)])
    expect(iso.includes(part)).toBe(true);
  expect(iso.toString('latin1')).toContain(`'nofb' 'console=ttyS0' 'motd=a; reboot $x' 'boot_method=vmedia'`);
  expect(iso.toString('latin1')).toContain(`'ipa-api-url=${site.service.url}' 'ipa-agent-token=${token}'`);
  expect(iso.toString('latin1', 16 * 2048 + 40, 16 * 2048 + 48)).toBe('config-2');

  const head = await fetch(url, { method: 'HEAD' });
  expect([head.headers.get('content-length'), head.headers.get('accept-ranges')]).toEqual([
    String(iso.length),
    'bytes',
  ]);
  const ranges = fc.sample(fc.tuple(fc.nat(iso.length - 1), fc.nat(200_000)), { seed: 3, numRuns: 25 });
  for (const [start, more] of ranges) {
    const answer = await fetch(url, { headers: { range: `bytes=${start}-${start + more}` } });
    expect([answer.status, (await bytesOf(answer)).equals(iso.subarray(start, start + more + 1))]).toEqual([
      206,
      true,
    ]);
  }
  expect((await fetch(url, { headers: { range: `bytes=${iso.length + 1}-` } })).status).toBe(416);
  const secret = onMicrosoftEngine ? /sig=([^&]+)/.exec(url)![1]! : url.split('/').at(-2)!;
  expect((await fetch(url.replace(secret, 'A'.repeat(43)))).ok).toBe(false);

  writing.open();
  await node.reach('active');
  expect(node.disk().subarray(0, IMAGE.length).equals(IMAGE)).toBe(true);
  await eventually(async () => expect((await fetch(url, { method: 'HEAD' })).status).toBe(404));
  const shown = JSON.stringify([
    await node.history(),
    await node.instance(),
    await node.show(),
    site.service.logs(),
  ]);
  for (const each of [secret, token]) expect(shown).not.toContain(each);
  if (!onMicrosoftEngine) expect((await site.service.storedBytes()).includes(token)).toBe(false);

  await node.take('deleted', 'available');
  expect(stepsOf(node)).toEqual(['write_image', 'erase_devices_metadata', 'erase_devices']);
  expect(node.bmc.boots.at(-1)!.image).not.toBe(url);
});

test.concurrent('a prebuilt ISO is refused while no provisioning network is named', async () => {
  for (const deploy of ['direct', 'installer'])
    expectRefusal(
      await (await site.server({ deploy })).ask('active'),
      400,
      /STATEHOUSE_PROVISIONING_NETWORKS/,
    );
});

test.concurrent.for([
  ['deploy_kernel', 'gone', /driver_info.deploy_kernel cannot be fetched: .* answered 404/],
  ['deploy_ramdisk', 'login.html', /driver_info.deploy_ramdisk cannot be fetched: .* a web page/],
  ['bootloader', 'empty', /driver_info.bootloader cannot be fetched: it is empty/],
] as const)('a %s that is %s fails by name before the server is touched', async ([key, name, error]) => {
  const node = await server({ bmc: { power: 'On' }, driverInfo: { [key]: web.urlOf(name) } });
  expect((await node.take('active', 'deploy failed')).last_error).toMatch(error);
  expect(node.writes()).toEqual([]);
});

test.concurrent('so does a kernel whose server is down', async () => {
  const down = await serveFiles({});
  down.close();
  const node = await server({
    driverInfo: { deploy_kernel: down.urlOf('kernel'), redfish_connection_attempts: 2 },
  });
  expect((await node.take('active', 'deploy failed')).last_error).toMatch(
    /deploy_kernel cannot be fetched: .*tried 2 times/,
  );
  expect(node.writes()).toEqual([]);
});

test.concurrent('BIOS needs isolinux, whether it is asked for or found', async () => {
  const asked = await server({ instanceInfo: { capabilities: { boot_mode: 'bios' } } });
  expectRefusal(
    await asked.ask('active'),
    400,
    /by BIOS needs driver_info.isolinux_bin .* and driver_info.ldlinux_c32/,
  );
  const found = await server();
  found.bmc.documents.get('/redfish/v1/Systems/1')!.Boot.BootSourceOverrideMode = 'Legacy';
  expect((await found.take('active', 'deploy failed')).last_error).toMatch(
    /by BIOS needs driver_info.isolinux_bin/,
  );
  expect(found.writes()).toEqual([]);
});

test.concurrent('redfish-https boots the media with no virtual media slot, and clears its address', async () => {
  const fields = { boot_interface: 'redfish-https' };
  const node = await server({ bmc: { quirks: ['no-media'] }, fields });
  await node.take('active', 'active');
  expect(node.boots()).toEqual(['uefihttp', 'disk']);
  expect(node.bmc.documents.get('/redfish/v1/Systems/1')!.Boot.HttpBootUri).toBeNull();
  const unable = await server({ bmc: { quirks: ['no-http-boot'] }, fields });
  expect((await unable.take('active', 'deploy failed')).last_error).toMatch(/has no HttpBootUri/);
  expect(unable.writes()).toEqual([]);
});

test.concurrent('rescue boots its own kernel', async () => {
  const driverInfo = { rescue_kernel: web.urlOf('ldlinux'), rescue_ramdisk: web.urlOf('ramdisk') };
  const node = await server({ driverInfo, fields: { rescue_interface: 'agent' } });
  await node.take('active', 'active');
  await node.take('rescue', 'rescue', { rescue_password: 'open sesame' });
  expect([node.agent.rescuePassword, web.requests.includes('ldlinux')]).toEqual(['open sesame', true]);
});

test.concurrent("a failed agent's logs are collected before its server is powered off", async () => {
  const node = await server({ instanceInfo: { image_checksum: 'a'.repeat(64) } });
  const path = `nodes/${node.uuid}/agent_logs`;
  expectRefusal(await site.api.get(path), 404, /no agent logs/);
  expect((await node.take('active', 'deploy failed')).last_error).toMatch(/ImageChecksumError/);
  const logs = await fetch(`${site.service.url}/v1/${path}`, { headers });
  expect([gunzipSync(await bytesOf(logs)).length, node.bmc.power]).toEqual([1024, 'Off']);
});

test.concurrent("a BMC that quotes the media's address does not give it away", async () => {
  const node = await server({ bmc: { canFetch: () => false } });
  const { last_error } = await node.take('active', 'deploy failed');
  const quoted = node.bmc.writes.find(({ kind }) => kind === 'insert')!.body!.Image;
  expect(last_error).toMatch(/attach the boot media.*Cannot fetch/);
  expect(last_error).not.toContain(
    onMicrosoftEngine ? /sig=([^&]+)/.exec(quoted)![1] : quoted.split('/').at(-2),
  );
});

test.skipIf(onMicrosoftEngine)(
  'only a changed part is fetched again, and the media outlasts a restart',
  async () => {
    const { data } = site.service as unknown as { data: string };
    const parts = () => readdirSync(join(data, 'files')).filter((name) => name.startsWith('boot-parts'));
    const node = await server();
    await node.take('active', 'active');
    const before = parts().length;
    web.files.ramdisk = madeUpFiles().ramdisk;
    const writing = holdStep(node, 'write_image');
    await node.verb('rebuild');
    await writing.reached;
    await site.service.restart();
    expect((await bytesOf(await fetch(node.bmc.image!))).includes(web.files.ramdisk)).toBe(true);
    writing.open();
    await node.reach('active');
    // A part is fetched anew each day, so midnight may add the others.
    expect([1, 3]).toContain(parts().length - before);
  },
);
