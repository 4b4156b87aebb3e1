import { describe, expect, test } from 'vitest';
import { startEmulator } from '../../../src/products/ironic/redfish/emulator/index.js';
import { add, bodyOf, expectRefusal } from '../../support/ironic-api/api.js';
import { IMAGE, type Server, type ServerOptions, stepsOf, useSite } from '../../support/provisioning/site.js';

const site = useSite();

const step = (name: string, args?: object, more = {}) => ({
  interface: name.split('.')[0],
  step: name.split('.')[1],
  args,
  ...more,
});
const setting = (name: string, value: unknown) =>
  step('bios.apply_configuration', { settings: [{ name, value }] });
const update = (...files: string[]) =>
  step('firmware.update', {
    settings: files.map((file) => ({ component: file.split('-')[0], url: `http://images.example/${file}` })),
  });
const raid_config = { logical_disks: [{ raid_level: '1', size_gb: 100, is_root_volume: true }] };
const [CREATE, DELETE, ERASE] = [
  step('raid.apply_configuration', { raid_config }),
  step('raid.delete_configuration'),
  step('deploy.erase_devices'),
];
const changesOf = (node: Server) => node.writes().filter((kind) => /bios|volume|update/.test(kind));

const server = ({ driverInfo, fields, ...options }: ServerOptions = {}) =>
  site.server({
    deploy: 'direct',
    driverInfo: { redfish_step_timeout: 60, ...driverInfo },
    fields: { raid_interface: 'redfish', ...fields },
    ...options,
  });

async function managed(options: ServerOptions = {}) {
  const node = await server({ state: 'enroll', ...options });
  await node.take('manage', 'manageable');
  return node;
}

async function deployed(options: ServerOptions = {}) {
  const node = await server(options);
  await node.take('active', 'active', { deploy_steps: [{ ...CREATE, priority: 90 }] });
  return node;
}

describe.concurrent('a step that cannot be done is refused by name before any runs', () => {
  test.each([
    [setting('Turbo', 'On'), /bios.apply_configuration. In the BIOS, there is no setting "Turbo"/],
    [step('bios.apply_configuration', { setting: [] }), /bios.apply_configuration: .*settings/],
    [step('raid.create_configuration'), /raid.create_configuration: it has no logical disk/],
    [
      step('raid.apply_configuration', {
        raid_config: { logical_disks: [{ raid_level: 5, size_gb: 'max' }] },
      }),
      /does not fit/,
    ],
    [
      step('firmware.update', { settings: [{ component: 'nic:7', url: 'http://a.example/b' }] }),
      /no firmware for nic:7/,
    ],
  ])('%j', async (wrong, cause) => {
    const node = await managed();
    const failed = await node.take('clean', 'clean failed', {
      clean_steps: [ERASE, setting('BootRetries', 1), wrong],
    });
    expect([failed.last_error, failed.maintenance, node.writes()]).toEqual([
      expect.stringMatching(cause),
      false,
      [],
    ]);
  });
});

test.concurrent('an agent that a step has restarted is booted again for the next', async () => {
  const node = await managed();
  const clean_steps = [setting('SetupPassword', 'a-long-bios-password'), ERASE];
  await node.take('clean', 'manageable', { clean_steps });
  expect([stepsOf(node), new Set(node.boots())]).toEqual([['erase_devices'], new Set(['cdrom'])]);
  expect(node.bmc.writes.find(({ kind }) => kind === 'bios')!.body!.Attributes).toEqual({
    SetupPassword: 'a-long-bios-password',
  });
  const shown = [await node.history(), await site.api.show(`nodes/${node.uuid}/bios`), site.service.logs()];
  expect(JSON.stringify(shown)).not.toContain('a-long-bios-password');
});

test.concurrent('deploy steps run by priority, before the agent or beside its own', async () => {
  const node = await server();
  expectRefusal(await node.ask('active', { deploy_steps: [{ ...CREATE, priority: 70 }] }), 400, 'above 80');
  const deploy_steps = [
    { ...CREATE, priority: 90 },
    { ...setting('QuietBoot', 'false'), priority: 150 },
    { ...update('bios-2.0.bin'), priority: 50 },
  ];
  await node.take('active', 'active', { deploy_steps });
  expect([changesOf(node), stepsOf(node), node.boots().at(-1)]).toEqual([
    ['bios', 'create-volume', 'update'],
    ['write_image'],
    'disk',
  ]);
  expect(node.disk().subarray(0, IMAGE.length).equals(IMAGE)).toBe(true);
  await node.take('rebuild', 'active', {
    deploy_steps: [
      step('raid.apply_configuration', { raid_config, delete_existing: true }, { priority: 90 }),
    ],
  });
  expect(changesOf(node)).toHaveLength(3);
});

test.concurrent('an update is not cut by an abort, a power request, maintenance or a new password', async () => {
  const node = await deployed();
  const release = node.bmc.holdJobs();
  await node.verb('service', { service_steps: [update('bios-2.0.bin', 'bmc-2.0.bin')] });
  await node.until(({ driver_internal_info: info }) => expect(info.step_progress).toContain('50%'));
  expectRefusal(await node.power('power off'), 409, 'must not be interrupted');
  expectRefusal(await node.ask('deleted'), 409);
  await node.verb('abort');
  bodyOf(await site.api.put(`nodes/${node.uuid}/maintenance`, {}), 202);
  node.bmc.setPassword('another-password');
  await node.set('/driver_info/redfish_password', 'another-password');
  expect((await node.show()).service_step).toMatchObject({ step: 'update', abort_after: true });
  release();
  expect((await node.reach('service failed')).last_error).toMatch(/aborted.*firmware.update of bmc/);
  expect([changesOf(node).slice(1), node.bmc.ruinedFlashes]).toEqual([['update'], 0]);
  expect((await site.api.show(`nodes/${node.uuid}/firmware`)).firmware[0]).toMatchObject({
    initial_version: '1.0',
    current_version: '2.0',
    last_version_flashed: '2.0',
  });
});

test.concurrent('a deploy whose update fails leaves the power alone', async () => {
  const node = await server();
  const failed = await node.take('active', 'deploy failed', {
    deploy_steps: [{ ...update('bios-notes.txt'), priority: 90 }],
  });
  expect([failed.last_error, node.bmc.power]).toEqual([
    expect.stringContaining('not a firmware image'),
    'On',
  ]);
});

test.concurrent('the BMC of a running server is updated without a restart', async () => {
  const node = await deployed();
  const before = node.writes().length;
  await node.take('service', 'active', { service_steps: [update('bmc-3.0.bin')] });
  expect(node.writes().slice(before)).toEqual(['update']);
});

test.concurrent("deleting volumes cannot hide a tenant's data, and is no erase", async () => {
  const node = await deployed({
    driverInfo: { clean_step_priorities: 'erase_devices:0,erase_devices_metadata:0' },
  });
  expect((await node.take('service', 'service failed', { service_steps: [DELETE] })).last_error).toContain(
    'on which the deployed system runs',
  );
  await node.take('deleted', 'clean failed');
  await node.take('manage', 'manageable');
  const refused = await node.take('clean', 'clean failed', { clean_steps: [DELETE, ERASE] });
  expect([refused.last_error, refused.driver_internal_info.erase_owed, node.bmc.volumes.length]).toEqual([
    expect.stringContaining('Erase first'),
    true,
    1,
  ]);
  await node.take('manage', 'manageable');
  const cleaned = await node.take('clean', 'manageable', { clean_steps: [ERASE, DELETE] });
  expect([cleaned.raid_config, cleaned.driver_internal_info.erase_owed, node.bmc.volumes]).toEqual([
    {},
    undefined,
    [],
  ]);
});

test.concurrent("a new volume takes no drive that may hold a tenant's data", async () => {
  const node = await server({
    driverInfo: { clean_step_priorities: 'erase_devices:0,erase_devices_metadata:0' },
  });
  await node.take('active', 'active');
  const refused = await node.take('service', 'service failed', { service_steps: [CREATE] });
  expect(refused.last_error).toContain('which the deployed system may be using');
  await node.take('deleted', 'clean failed');
  await node.take('manage', 'manageable');
  expect((await node.take('clean', 'clean failed', { clean_steps: [CREATE] })).last_error).toContain(
    'Erase first',
  );
  expect(node.bmc.volumes).toEqual([]);
});

test.concurrent("a server that has none of the node's ports gets no write", async () => {
  const node = await server({ bmc: { power: 'On' } });
  const [port] = await site.api.all(`ports?node=${node.uuid}`);
  bodyOf(await site.api.delete(`ports/${port.uuid}`), 204);
  await site.api.create('ports', { node_uuid: node.uuid, address: '52:54:00:fe:dc:ba' });
  const path = `nodes/${node.uuid}`;
  const answers = [
    await site.api.post(`${path}/vmedia`, { device_type: 'cdrom', image_url: 'http://images.example/a.iso' }),
    await site.api.put(`${path}/management/boot_device`, { boot_device: 'cdrom' }),
    await site.api.post(`${path}/vendor_passthru/create_subscription`, { Destination: 'https://a.example/' }),
  ];
  for (const answer of answers) expectRefusal(answer, 400, /None of the node's ports/);
  expect(node.writes()).toEqual([]);
});

test.concurrent('an update outlasts a wrong address, and its node cannot be deleted meanwhile', async ({
  onTestFinished,
}) => {
  const [node, elsewhere] = await Promise.all([deployed(), startEmulator()]);
  onTestFinished(() => elsewhere.close());
  // One of these has the same paths as the node's own.
  for (const _ of Array(100)) elsewhere.add();
  const { redfish_address: address } = (await node.show()).driver_info;
  const stuck = node.bmc.hold('update', 'after');
  await Promise.all([node.verb('service', { service_steps: [update('bios-2.0.bin')] }), stuck.reached]);
  await node.set(
    '/driver_info/redfish_address',
    Object.assign(new URL(address), {
      port: new URL(String(elsewhere.add().driverInfo.redfish_address)).port,
    }).href,
  );
  // This ends the call that has the right address.
  const comeBack = node.bmc.fail(() => true, { status: 503 });
  stuck.release();
  await node.until(({ driver_internal_info }) =>
    expect(driver_internal_info.step_progress).toContain('another server'),
  );
  bodyOf(await site.api.put(`nodes/${node.uuid}/maintenance`, {}), 202);
  expectRefusal(await site.api.delete(`nodes/${node.uuid}`), 409, /must not be interrupted/);
  bodyOf(await site.api.delete(`nodes/${node.uuid}/maintenance`), 202);
  comeBack();
  await node.set('/driver_info/redfish_address', address);
  await node.reach('active');
  expect([changesOf(node).slice(1), node.bmc.ruinedFlashes]).toEqual([['update'], 0]);
});

test.concurrent('a failed update shows what it changed, and does not pass when it is repeated', async () => {
  const node = await managed();
  const settings = [{ component: 'bios', url: 'http://images.example/nic-1.0.bin?token=hush' }];
  const clean = { clean_steps: [step('firmware.update', { settings })], disable_ramdisk: true };
  expect((await node.take('clean', 'clean failed', clean)).last_error).toContain('was not for bios');
  const { firmware } = await site.api.show(`nodes/${node.uuid}/firmware`);
  expect(firmware.filter((each: any) => each.component.startsWith('nic'))[0].current_version).toBe('1.0');
  await node.set('/driver_info/redfish_step_timeout', 3);
  bodyOf(await site.api.delete(`nodes/${node.uuid}/maintenance`), 202);
  await node.take('manage', 'manageable');
  expect((await node.take('clean', 'clean failed', clean)).last_error).toContain('bios is still at 1.0');
});

test.concurrent('a node keeps its volumes unless its raid_interface says that they are meant', async () => {
  const node = await managed({ fields: { raid_interface: null } });
  const failed = await node.take('clean', 'clean failed', { clean_steps: [DELETE], disable_ramdisk: true });
  expect(failed.last_error).toContain('raid_interface is no-raid');
});

test.concurrent('software RAID is built by the agent, and gets a boot loader in BIOS mode too', async () => {
  const node = await managed({
    fields: { raid_interface: 'agent' },
    instanceInfo: { deploy_boot_mode: 'bios' },
  });
  const logical_disks = [{ raid_level: '1', size_gb: 'MAX', controller: 'software' }];
  bodyOf(await site.api.put(`nodes/${node.uuid}/states/raid`, { logical_disks }), 204);
  const cleaned = await node.take('clean', 'manageable', {
    clean_steps: [DELETE, step('raid.create_configuration')],
  });
  expect([cleaned.raid_config.logical_disks, changesOf(node)]).toEqual([logical_disks, []]);
  await node.take('provide', 'available');
  await node.take('active', 'active');
  expect(node.agent.commands).toContain('image.install_bootloader');
});

test.concurrent('a server with disable_power_off is restarted, and never off', async () => {
  const node = await managed({
    bmc: { power: 'On' },
    fields: { disable_power_off: true, inspect_interface: 'agent' },
  });
  await node.take('inspect', 'manageable');
  await node.take('clean', 'manageable', { clean_steps: [setting('BootRetries', 9), ERASE] });
  await node.take('provide', 'available');
  await node.take('active', 'active');
  expect([node.boots().at(-1), node.disk().subarray(0, IMAGE.length).equals(IMAGE)]).toEqual(['disk', true]);
  for (const target of ['power off', 'soft power off'])
    expectRefusal(await node.power(target), 409, 'disable_power_off');
  const boots = node.boots().length;
  await site.api.power(node.uuid, 'soft rebooting');
  expect(node.boots()).toHaveLength(boots + 1);
  expect((await node.take('deleted', 'available')).power_state).toBe('power on');
  expect(node.writes().filter((kind) => kind.endsWith('off'))).toEqual([]);
  expect([node.agent.commands.includes('standby.power_off'), node.disk().some(Boolean)]).toEqual([
    false,
    false,
  ]);
});

describe.concurrent('fast track', () => {
  const onFastTrack = () =>
    managed({ driverInfo: { fast_track: 'True' }, fields: { inspect_interface: 'agent' } });

  test("one boot serves inspection, two cleanings and a deploy, whose disk then holds a tenant's data", async () => {
    const node = await onFastTrack();
    await node.take('inspect', 'manageable');
    await node.take('clean', 'manageable', { clean_steps: [ERASE] });
    await node.take('provide', 'available');
    node.agent.beforeStep = (name) => expect(name).not.toBe('write_image');
    const failed = await node.take('active', 'deploy failed');
    expect(stepsOf(node)).toEqual([
      'erase_devices',
      'erase_devices_metadata',
      'erase_devices',
      'write_image',
    ]);
    expect([node.boots(), failed.driver_internal_info.erase_owed, node.bmc.power]).toEqual([
      ['cdrom'],
      true,
      'Off',
    ]);
  });

  test.each(['has died', 'was booted with other settings'])('an agent that %s is replaced', async (how) => {
    const node = await onFastTrack();
    await node.take('provide', 'available');
    if (how === 'has died') node.agent.powerOff();
    else await node.set('/driver_info/deploy_callback_timeout', 900);
    await node.take('active', 'active');
    expect(node.boots()).toEqual(['cdrom', 'cdrom', 'disk']);
  });
});

describe.concurrent('virtual media', () => {
  const attach = (node: Server, device_type: string, image_url: string) =>
    site.api.post(`nodes/${node.uuid}/vmedia`, { device_type, image_url });

  test("a tenant's image shows no secret, and goes with the tenant", async () => {
    const node = await deployed();
    bodyOf(await attach(node, 'disk', 'https://files.example/keys.img?sig=signed-part'), 204);
    const slots = await site.api.show(`nodes/${node.uuid}/vmedia`);
    expect(slots[0]).toEqual({
      media_types: ['Floppy', 'USBStick'],
      inserted: true,
      image: 'https://files.example/keys.img?******',
    });
    expect(JSON.stringify(await node.history())).not.toContain('signed-part');
    await node.take('deleted', 'available');
    expect(await site.api.show(`nodes/${node.uuid}/vmedia`)).toMatchObject([
      { inserted: false },
      { inserted: false },
    ]);
  });

  test('the ISO that a server runs from stays, and a refusal by the BMC is the answer', async () => {
    const node = await server({ deploy: 'ramdisk', bmc: { canFetch: (url) => !url.includes('gone') } });
    expectRefusal(await attach(node, 'cdrom', 'http://files.example/gone.iso'), 400, 'Cannot fetch');
    await node.take('active', 'active');
    expectRefusal(
      await attach(node, 'cdrom', 'http://files.example/data.iso'),
      400,
      'runs from instance_info.boot_iso',
    );
    expectRefusal(await site.api.delete(`nodes/${node.uuid}/vmedia`), 400, 'runs from');
  });
});

test.concurrent('subscribing again doubles no event', async () => {
  const node = await server();
  const method = (name: string) => `nodes/${node.uuid}/vendor_passthru?method=${name}`;
  const body = {
    Destination: 'https://events.example/?key=hidden',
    HttpHeaders: [{ Authorization: 'Bearer abc' }],
  };
  bodyOf(await site.api.post(method('create_subscription'), body));
  const made = bodyOf(await site.api.post(method('create_subscription'), body));
  expect(made).toMatchObject({ Destination: 'https://events.example/?******', EventTypes: ['Alert'] });
  expect((await site.api.show(method('get_all_subscriptions'))).Members).toEqual([made]);
  expectRefusal(await site.api.get(`${method('get_subscription')}&id=../../Systems/1`), 404);
  expectRefusal(await site.api.get(method('delete_subscription')), 400, 'needs DELETE');
  bodyOf(await site.api.patch(`nodes/${node.uuid}`, [add('/vendor_interface', 'no-vendor')]));
  expectRefusal(await site.api.post(method('create_subscription'), body), 400, 'does not support vendor');
});
