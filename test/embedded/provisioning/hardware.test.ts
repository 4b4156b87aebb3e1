import { expect, test } from 'vitest';
import { bodyOf, expectRefusal } from '../../support/ironic-api/api.js';
import { type ServerOptions, useSite } from '../../support/provisioning/site.js';

const site = useSite();

test.concurrent('inspection fills in properties, inventory and ports, and can be repeated', async () => {
  const server = await site.server({ fields: { properties: { rack: 'A1', cpus: 1 } } });
  await server.take('manage', 'manageable');
  for (const _ of [1, 2]) {
    await server.verb('inspect');
    const node = await server.reach('manageable');
    expect(node.properties).toMatchObject({ rack: 'A1', cpu_arch: 'x86_64', local_gb: expect.any(Number) });
    expect([node.properties.cpus > 1, node.properties.memory_mb > 0]).toEqual([true, true]);
    expect(node.inspection_finished_at).not.toBeNull();
    const { ports } = await site.api.show(`nodes/${server.uuid}/ports`);
    expect(ports.map(({ address }: any) => address).sort()).toEqual(server.bmc.macs.toSorted());
  }
  const { inventory } = await site.api.show(`nodes/${server.uuid}/inventory`);
  expect(inventory.interfaces.map(({ mac_address }: any) => mac_address)).toEqual(server.bmc.macs);
  expect(server.writes()).toEqual([]);
});

test.concurrent("inspection leaves another node's port alone, and says so", async () => {
  const [server, other] = await Promise.all([site.server(), site.fake()]);
  await site.api.create('ports', { node_uuid: other.uuid, address: server.bmc.macs[1] });
  await server.take('manage', 'manageable');
  await server.take('inspect', 'manageable');
  expect(JSON.stringify(await server.history())).toContain(
    `${server.bmc.macs[1]} is already a port of node ${other.uuid}`,
  );
});

test.concurrent.for([
  [{ redfish_password: 'not-the-password' }, /credentials|password/i],
  [{ redfish_system_id: '/redfish/v1/Systems/nope' }, /Systems\/nope/],
  [{ redfish_address: '' }, /redfish_address is required/],
  [{ deploy_callback_timeout: 'soon' }, /deploy_callback_timeout must be a number of seconds/],
] as const)('verifying with %j fails by name', async ([driverInfo, cause]) => {
  const server = await site.server({ state: 'enroll', driverInfo });
  const { last_error } = await server.take('manage', 'enroll');
  expect(last_error).toMatch(cause);
  expect(last_error + site.service.logs()).not.toContain('not-the-password');
});

test.concurrent.for([
  [{ instanceInfo: { boot_iso: '' } }, {}, 'instance_info.boot_iso is required'],
  [{ instanceInfo: { boot_iso: '/srv/linux.iso' } }, {}, 'that the BMC can fetch'],
  [{ instanceInfo: { capabilities: { boot_mode: 'efi' } } }, {}, 'uefi or bios'],
  [{}, { configdrive: 'H4sI' }, 'second virtual media slot'],
  [{}, { deploy_steps: [{ interface: 'deploy', step: 'x', args: {}, priority: 50 }] }, 'no agent to run'],
  [
    { deploy: 'direct' },
    { deploy_steps: [{ interface: 'deploy', step: 'x', args: {}, priority: 10 }] },
    '41 to 99',
  ],
  [{ deploy: 'direct', driverInfo: { deploy_iso: null } }, {}, 'driver_info.deploy_iso is required'],
  [{ deploy: 'direct', instanceInfo: { image_checksum: null } }, {}, 'needs image_checksum'],
  [{ deploy: 'direct', instanceInfo: { image_type: 'partition' } }, {}, 'whole-disk'],
] as [ServerOptions, object, string][])(
  'a deploy that cannot work is refused: %j %j',
  async ([options, body, cause]) => {
    const server = await site.server(options);
    const before = await server.instance();
    expectRefusal(await server.ask('active', body), 400, cause);
    expect([await server.instance(), server.bmc.requests]).toEqual([before, []]);
  },
);

test.concurrent('a BMC that cannot boot an ISO fails the deploy with the server still running', async () => {
  const server = await site.server({ bmc: { power: 'On' } });
  for (const document of server.bmc.documents.values()) delete document.VirtualMedia;
  expect((await server.take('active', 'deploy failed')).last_error).toMatch(
    /check the server and its BMC.*media/i,
  );
  expect([server.bmc.power, server.writes()]).toEqual(['On', []]);
});

test.concurrent('a deploy sets the boot mode and secure boot that are asked for', async () => {
  const [legacy, secure] = await Promise.all([
    site.server({
      deploy: 'ramdisk',
      fields: { properties: { capabilities: 'cpu_vt:true, boot_mode:BIOS' } },
    }),
    site.server({ deploy: 'ramdisk', instanceInfo: { capabilities: '{"secure_boot": "True"}' } }),
  ]);
  expect((await legacy.take('active', 'active')).boot_mode).toBe('bios');
  expect(legacy.bmc.boots).toMatchObject([{ device: 'cdrom', mode: 'bios' }]);
  const isSecure = () => [...secure.bmc.documents.values()].some((document) => document.SecureBootEnable);
  await secure.take('active', 'active');
  expect(isSecure()).toBe(true);
  await secure.take('deleted', 'available');
  expect(isSecure()).toBe(false);
});

test.concurrent('a boot device stays in force on a BMC that keeps one for a single boot', async () => {
  const server = await site.server({ bmc: { quirks: ['no-continuous'] } });
  const path = `nodes/${server.uuid}/management/boot_device`;
  bodyOf(await site.api.put(path, { boot_device: 'pxe', persistent: true }), 204);
  for (const _ of [1, 2]) await site.api.power(server.uuid, 'rebooting');
  expect(server.boots()).toEqual(['pxe', 'pxe']);
  expect(await site.api.show(path)).toEqual({ boot_device: 'pxe', persistent: true });

  server.bmc.fail('boot', { status: 400, message: 'Locked down.' });
  expectRefusal(await site.api.put(path, { boot_device: 'disk' }), 400, 'Locked down');
});

test.concurrent('a boot device that was chosen at the BMC is not overridden by a reboot', async () => {
  const server = await site.server();
  bodyOf(
    await site.api.put(`nodes/${server.uuid}/management/boot_device`, {
      boot_device: 'disk',
      persistent: true,
    }),
    204,
  );
  server.bmc.documents.get('/redfish/v1/Systems/1')!.Boot.BootSourceOverrideTarget = 'BiosSetup';
  await site.api.power(server.uuid, 'rebooting');
  expect(server.boots()).toEqual(['bios']);
});

test.concurrent('an NMI is sent once, and changing the boot mode restarts a running server', async () => {
  const server = await site.server({ state: 'enroll', bmc: { power: 'On' } });
  await server.take('manage', 'manageable');
  bodyOf(await site.api.put(`nodes/${server.uuid}/management/inject_nmi`, {}), 204);
  expect(server.bmc.nmis).toBe(1);
  bodyOf(await site.api.put(`nodes/${server.uuid}/states/boot_mode`, { target: 'bios' }), 202);
  expect((await site.api.settled(server.uuid)).boot_mode).toBe('bios');
  expect(server.bmc.boots).toMatchObject([{ mode: 'bios' }]);
});

test.concurrent('changing the boot mode does not undo a power-off that is still under way', async () => {
  const server = await site.server({ state: 'enroll', bmc: { power: 'On' } });
  await server.take('manage', 'manageable');
  const off = server.bmc.hold('power-off');
  bodyOf(await server.power('power off'), 202);
  bodyOf(await site.api.put(`nodes/${server.uuid}/states/boot_mode`, { target: 'bios' }), 202);
  off.release();
  expect((await server.reach('manageable')).boot_mode).toBe('bios');
  expect([server.bmc.power, server.boots()]).toEqual(['Off', []]);
});
