import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { add, at, bodyOf, expectRefusal, remove } from '../../support/ironic-api/api.js';
import {
  agentInfo,
  type FileServer,
  madeUpFiles,
  serveFiles,
} from '../../support/provisioning/agent-files.js';
import { BOOT_ISO, IMAGE, type Site, startSite, stepsOf } from '../../support/provisioning/site.js';
import { eventually } from '../../support/service.js';

// The requests of Metal3's baremetal-operator, in its order.

let site: Site;
let web: FileServer;
beforeAll(async () => {
  [site, web] = await Promise.all([startSite({}, at('1.110')), serveFiles(madeUpFiles())]);
  await site.service.restart({ STATEHOUSE_PUBLIC_URL: site.service.url });
});
afterAll(async () => {
  await site.stop();
  web.close();
});

const step = (name: string, settings?: object[]) => ({
  interface: name.split('.')[0],
  step: name.split('.')[1],
  ...(settings && { args: { settings } }),
});
const image = (component: string, version: string) => ({
  component,
  url: `http://images.example/${component}-${version}.bin`,
});

test("a Dell server goes through the operator's whole sequence, and the service is killed during an update", async () => {
  const { api } = site;
  expect(await api.show('')).toMatchObject({ version: { version: '1.110' } });
  const node = await site.server({
    state: 'enroll',
    deploy: 'direct',
    hasPort: false,
    bmc: { quirks: ['bios-jobs', 'staged-updates'] },
    driverInfo: { ...agentInfo(web), kernel_append_params: '%default% quiet', redfish_step_timeout: 120 },
    created: {
      name: 'metal3~worker-0',
      driver: 'idrac',
      boot_interface: 'idrac-redfish-virtual-media',
      ...Object.fromEntries(
        ['bios', 'management', 'power', 'raid', 'vendor'].map((kind) => [
          `${kind}_interface`,
          'idrac-redfish',
        ]),
      ),
      firmware_interface: 'redfish',
      inspect_interface: 'agent',
      disable_power_off: false,
      properties: { capabilities: 'boot_mode:uefi', cpu_arch: '' },
    },
  });
  const { bmc } = node;
  const path = `nodes/${node.uuid}`;
  const versions = async () =>
    Object.fromEntries(
      (await api.show(`${path}/firmware`)).firmware.map((each: any) => [
        each.component,
        each.current_version,
      ]),
    );

  // Register and inspect.
  expect(await node.take('manage', 'manageable')).toMatchObject({ health: 'OK', reservation: null });
  expectRefusal(await api.get(`${path}/inventory`), 404);
  expect((await node.take('inspect', 'manageable')).properties).toMatchObject({
    cpu_arch: 'x86_64',
    cpus: 32,
  });
  expect(await api.show(`${path}/inventory`)).toMatchObject({
    inventory: { cpu: { frequency: '3000.0000' }, hostname: 'emulated' },
    plugin_data: { all_interfaces: { eth0: { mac_address: bmc.macs[0], pxe_enabled: false } } },
  });
  expect((await api.show(`${path}/bios?detail=true`)).bios).toContainEqual(
    expect.objectContaining({
      name: 'LogicalProc',
      value: 'Enabled',
      allowable_values: ['Enabled', 'Disabled'],
    }),
  );

  // Prepare.
  const logical_disks = [{ raid_level: '1', size_gb: null, is_root_volume: true }];
  bodyOf(await api.put(`${path}/states/raid`, { logical_disks }), 204);
  const sent = bmc.hold('update', 'after');
  await node.verb('clean', {
    clean_steps: [
      step('raid.delete_configuration'),
      step('raid.create_configuration'),
      step('bios.apply_configuration', [{ name: 'LogicalProc', value: 'Disabled' }]),
      step('firmware.update', [image('bios', '2.0'), image('bmc', '7.1')]),
    ],
  });
  await sent.reached;
  await site.service.kill();
  sent.drop();
  await site.service.restart();
  await eventually(async () => expect(bmc.boots.length).toBeGreaterThan(3), 240_000);
  expect((await node.reach('manageable')).raid_config.logical_disks).toMatchObject([
    { raid_level: '1', size_gb: 479 },
  ]);
  expect(await versions()).toEqual({ bios: '2.0', bmc: '7.1', 'nic:Slot1': '20.0' });
  expect((await api.show(`${path}/bios/LogicalProc`)).LogicalProc.value).toBe('Disabled');
  expect(node.writes().filter((kind) => /bios|volume|update/.test(kind))).toEqual([
    'create-volume',
    'bios',
    'update',
    'update',
  ]);
  expect([bmc.ruinedFlashes, new Set(node.boots()), bmc.power]).toEqual([0, new Set(['cdrom']), 'Off']);

  // Provision an image, and attach a data image.
  await node.take('provide', 'available');
  await node.set('/instance_uuid', randomUUID());
  await node.take('active', 'active', { configdrive: { user_data: '#cloud-config' } });
  expect(node.disk().subarray(0, IMAGE.length).equals(IMAGE)).toBe(true);
  const isAttached = async () => (await api.show(`${path}/vmedia`)).some(({ inserted }: any) => inserted);
  bodyOf(
    await api.post(`${path}/vmedia`, { device_type: 'cdrom', image_url: 'http://images.example/data.iso' }),
    204,
  );
  expect([await isAttached(), bmc.image]).toEqual([true, 'http://images.example/data.iso']);

  // Service, subscribe and reboot.
  const booted = bmc.boots.length;
  await node.take('service', 'active', {
    service_steps: [
      step('bios.apply_configuration', [{ name: 'BootRetries', value: 7 }]),
      step('firmware.update', [image('bios', '2.1')]),
    ],
  });
  expect([bmc.biosSettings.BootRetries, (await versions()).bios, await isAttached()]).toEqual([
    7,
    '2.1',
    true,
  ]);
  bodyOf(await api.delete(`${path}/vmedia?device_types=cdrom`), 204);
  expect(await isAttached()).toBe(false);
  const vendor = `${path}/vendor_passthru?method=`;
  const { Id } = bodyOf(
    await api.post(`${vendor}create_subscription`, { Destination: 'https://events.example/' }),
  );
  expect(bmc.subscriptions).toMatchObject([{ Id, Destination: 'https://events.example/' }]);
  bodyOf(await api.request('DELETE', `${vendor}delete_subscription`, { id: Id }));
  await api.power(node.uuid, 'soft power off');
  await api.power(node.uuid, 'power on');
  expect([node.boots().slice(booted), bmc.subscriptions]).toEqual([['disk', 'disk', 'disk'], []]);

  // Deprovision, provision a live ISO, deprovision and delete.
  await node.take('deleted', 'available');
  expect(node.disk().some((byte) => byte !== 0)).toBe(false);
  bodyOf(
    await api.patch(path, [add('/deploy_interface', 'ramdisk'), add('/instance_info/boot_iso', BOOT_ISO)]),
  );
  await node.take('active', 'active');
  expect(bmc.boots.at(-1)).toMatchObject({ image: BOOT_ISO });
  await node.take('deleted', 'available');
  expect(stepsOf(node).filter((name) => name === 'erase_devices')).toHaveLength(3);
  bodyOf(await api.patch(path, [remove('/instance_uuid')]));
  bodyOf(await api.delete(path), 204);
}, 600_000);
