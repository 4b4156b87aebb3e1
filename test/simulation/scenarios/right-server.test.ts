import { expect, test } from 'vitest';
import type { EmulatedBmc } from '../../../src/products/ironic/redfish/emulator/index.js';
import { add, at, bodyOf, expectRefusal, randomMac } from '../../support/ironic-api/api.js';
import { BOOT_ISO, DEPLOY_ISO, type Server } from '../../support/provisioning/site.js';
import { onVirtualSite, type VirtualSite } from '../virtual-site.js';

const SYSTEM = '/redfish/v1/Systems/1';
const scenario = (name: string, body: (site: VirtualSite) => Promise<void>, env = {}) =>
  test(name, onVirtualSite(env, body));

async function running(site: VirtualSite, options = {}) {
  const server = await site.server({ deploy: 'ramdisk', fields: { automated_clean: null }, ...options });
  await server.take('active', 'active');
  return server;
}

async function nodeOn(site: VirtualSite, bmc: EmulatedBmc, driverInfo = {}) {
  const fields = { driver: 'redfish', deploy_interface: 'ramdisk', instance_info: { boot_iso: BOOT_ISO } };
  return site.node(
    (await site.api.create('nodes', { ...fields, driver_info: { ...bmc.driverInfo, ...driverInfo } })).uuid,
  );
}

/** The same server, reached by another name. */
function aliasOf(site: VirtualSite, { bmc }: Server) {
  const { UUID: uuid, SerialNumber: serial } = bmc.documents.get(SYSTEM)!;
  return site.lab.add({ identity: { uuid, serial }, macs: bmc.macs });
}

async function remove(site: VirtualSite, { uuid }: { uuid: string }) {
  bodyOf(await site.api.put(`nodes/${uuid}/maintenance`, {}), 202);
  bodyOf(await site.api.delete(`nodes/${uuid}`), 204);
}

scenario(
  'an undeploy that could not erase is refused before it starts, unless cleaning is turned off',
  async (site) => {
    const server = await running(site);
    expectRefusal(
      await server.ask('deleted'),
      400,
      /could not be erased afterwards: neither deploy_kernel nor deploy_iso.*automated_clean to false/,
    );
    expect([server.bmc.power, (await server.show()).driver_internal_info.erase_owed]).toEqual(['On', true]);
    await server.set('/automated_clean', false);
    expect((await server.take('deleted', 'available')).driver_internal_info.erase_owed).toBeUndefined();
  },
);

scenario('an adopted or imported server owes an erase, and the dry run says so', async (site) => {
  const adopted = await nodeOn(site, site.lab.add());
  await adopted.take('manage', 'manageable');
  await adopted.take('adopt', 'active');
  expectRefusal(await adopted.ask('deleted'), 400, /could not be erased/);

  const row = { provision_state: 'active', driver_info: site.lab.add().driverInfo };
  const notesOf = async (node: object) =>
    bodyOf(await site.api.post('import/nodes?dry_run=true', node)).notes;
  expect(await notesOf(row)).toEqual([expect.stringMatching(/^owes an erase/)]);
  expect(await notesOf({ ...row, automated_clean: false })).toEqual([]);
  expect(await notesOf({ ...row, driver_info: { ...row.driver_info, deploy_iso: DEPLOY_ISO } })).toEqual([]);
  const { uuid } = (await site.api.post('import/nodes', row)).body;
  expectRefusal(await site.node(uuid).ask('deleted'), 400, /could not be erased/);
  await (await site.fake({}, 'manage', 'provide', 'active')).take('deleted', 'available');
});

scenario("the debt follows the server past its node's deletion, until it is settled", async (site) => {
  const server = await running(site);
  await remove(site, server);
  const again = { driver: 'redfish', driver_info: server.bmc.driverInfo };
  expectRefusal(await site.api.post('nodes', again, at('1.1')), 409, /was not erased/);
  await remove(site, await nodeOn(site, server.bmc));

  const moved = aliasOf(site, server);
  const next = await nodeOn(site, moved);
  await next.take('manage', 'manageable');
  expect((await next.take('provide', 'clean failed')).last_error).toMatch(/last tenant's data/);
  await next.set('/automated_clean', false);
  await next.take('manage', 'manageable');
  await next.take('provide', 'available');
  await next.set('/instance_info/boot_iso', BOOT_ISO);
  await next.take('active', 'active');
  await next.take('deleted', 'available');
  await remove(site, next);

  const last = await nodeOn(site, moved);
  await last.take('manage', 'manageable');
  await last.take('provide', 'available');
});

scenario('a second node for a server is refused at manage, however it names the server', async (site) => {
  const server = await running(site);
  await server.set('/protected', true);
  const writes = server.writes();
  const { address } = server.bmc;
  const alias = aliasOf(site, server);
  const spellings = [
    {},
    { redfish_address: `${address.toUpperCase()}:443/redfish/v1/` },
    { redfish_address: `${address}${SYSTEM}` },
    { redfish_system_id: '1' },
    { redfish_address: alias.address },
  ];
  for (const driverInfo of spellings) {
    const twin = await nodeOn(site, server.bmc, driverInfo);
    expect((await twin.take('manage', 'enroll')).last_error).toContain(
      `${server.uuid}, which is "active", is the same server`,
    );
    bodyOf(await twin.power('power off'), 202);
    expect((await twin.reach('enroll')).last_error).toMatch(/Failed to power off: .*is the same server/);
  }
  expect([server.writes(), alias.writes]).toEqual([writes, []]);
  bodyOf(await server.power('power off'), 202);
  expect((await server.reach('active')).power_state, 'the first node is not held up').toBe('power off');
});

scenario(
  'an imported node keeps others off its server, by address at once and by identity after a power sync',
  async (site) => {
    const bmc = site.lab.add({ power: 'On' });
    bodyOf(await site.api.post('import/nodes', { provision_state: 'active', driver_info: bmc.driverInfo }));
    expect((await (await nodeOn(site, bmc)).take('manage', 'enroll')).last_error).toMatch(
      /is the same server/,
    );
    await site.service.runSchedule('ironic-power-sync');
    await site.service.idle();
    const alias = aliasOf(site, { bmc } as Server);
    expect((await (await nodeOn(site, alias)).take('manage', 'enroll')).last_error).toMatch(
      /is the same server/,
    );
  },
  { STATEHOUSE_POWER_SYNC_INTERVAL: '1s' },
);

for (const identity of [
  undefined,
  { uuid: '03000200-0400-0500-0006-000700080009', serial: 'To Be Filled By O.E.M.' },
])
  scenario(
    `a patched address moves no step to another server (${identity ? 'placeholders' : 'real identities'})`,
    async (site) => {
      const [server, other] = [
        await site.server({ deploy: 'ramdisk', bmc: { identity } }),
        site.lab.add({ identity, power: 'On' }),
      ];
      const stuck = server.bmc.hold('insert');
      await Promise.all([server.verb('active'), stuck.reached]);
      await server.set('/driver_info/redfish_address', other.address);
      expect((await server.reach('deploy failed')).last_error).toMatch(/shows another server/);
      expect([other.writes, other.power]).toEqual([[], 'On']);
    },
  );

scenario('servers that share a placeholder or a serial are not taken for one', async (site) => {
  const shared = [
    { uuid: '00000000-0000-0000-0000-000000000000', serial: '0123456789' },
    { serial: 'CHASSIS-7' },
    { uuid: 'aaaa1111-0000-4000-8000-000000000000', serial: 'Twin' },
  ];
  for (const identity of shared.flatMap((each) => [each, each]))
    await (await nodeOn(site, site.lab.add({ identity }))).take('manage', 'manageable');
});

scenario('a replaced board is refused until the operator names it, and keeps its debt', async (site) => {
  const server = await running(site);
  const board = 'bbbb2222-0000-4000-8000-000000000000';
  server.bmc.documents.get(SYSTEM)!.UUID = board.toUpperCase();
  const powerOff = async () => {
    bodyOf(await server.power('power off'), 202);
    return server.reach('active');
  };
  await server.set('/driver_info/accept_server', server.bmc.documents.get(SYSTEM)!.SerialNumber);
  expect((await powerOff()).last_error).toContain(`set driver_info.accept_server to ${board}`);
  expect(server.bmc.power).toBe('On');
  await server.set('/driver_info/accept_server', board);
  expect(await powerOff()).toMatchObject({
    power_state: 'power off',
    driver_internal_info: { server: { uuid: board }, erase_owed: true },
  });
});

scenario("a node whose ports are not its BMC's, or that has none, is not booted", async (site) => {
  const server = await site.server({ bmc: { power: 'On' } });
  const [port] = await site.api.all(`ports?node=${server.uuid}`);
  bodyOf(await site.api.delete(`ports/${port.uuid}`), 204);
  expect((await server.take('active', 'deploy failed')).last_error).toMatch(
    /has no port, so .* would time out/,
  );
  await site.api.create('ports', { node_uuid: server.uuid, address: randomMac() });
  expect((await server.take('active', 'deploy failed')).last_error).toMatch(
    /None of the node's ports .* is among the MACs/,
  );
  expect(server.writes()).toEqual([]);
});

scenario('maintenance stops the steps on the BMC too, and refuses clean', async (site) => {
  const server = await site.server({ deploy: 'ramdisk' });
  const maintenance = `nodes/${server.uuid}/maintenance`;
  const stuck = server.bmc.hold('insert', 'after');
  await Promise.all([server.verb('active'), stuck.reached]);
  bodyOf(await site.api.put(maintenance, {}), 202);
  stuck.release();
  await site.service.sleep(3_600_000);
  expect([server.writes(), (await server.show()).provision_state]).toEqual([['insert'], 'deploying']);
  bodyOf(await site.api.delete(maintenance), 202);
  await server.reach('active');

  const fake = await site.fake({}, 'manage');
  bodyOf(await site.api.put(`nodes/${fake.uuid}/maintenance`, {}), 202);
  expectRefusal(
    await fake.ask('clean', { clean_steps: [{ interface: 'deploy', step: 'erase_devices' }] }),
    400,
    /in maintenance/,
  );
});

scenario('what cannot be added to a prebuilt ISO is refused', async (site) => {
  const network_data = { links: [], networks: [], services: [] };
  const cases = [
    [
      {
        driverInfo: { deploy_iso: DEPLOY_ISO, kernel_append_params: 'quiet' },
        fields: { deploy_interface: 'custom-agent' },
      },
      /driver_info.kernel_append_params cannot be added to the prebuilt driver_info.deploy_iso/,
    ],
    [
      { deploy: 'ramdisk', instanceInfo: { kernel_append_params: 'quiet' } },
      /instance_info.kernel_append_params cannot be added/,
    ],
    [{ deploy: 'installer', fields: { network_data } }, /network_data cannot be added/],
  ] as const;
  for (const [options, error] of cases)
    expectRefusal(await (await site.server(options)).ask('active'), 400, error);
});

scenario(
  'a server that could never call back is refused',
  async (site) => {
    expectRefusal(
      await (await site.server()).ask('active'),
      400,
      /could never call back, since the service listens only on loopback/,
    );
  },
  { STATEHOUSE_PUBLIC_URL: '' },
);

scenario(
  'the token goes only to a provisioning network, whatever a caller claims',
  async (site) => {
    const server = await site.server({ instanceInfo: { note: 'for the installer' } });
    await server.take('active', 'wait call-back');
    const lookUp = (from: string) =>
      site.service.get(`/v1/lookup?node_uuid=${server.uuid}`, { 'x-forwarded-for': from });
    for (const from of ['', '203.0.113.9', '10.1.0.7, 203.0.113.9', '10.1.0.7,203.0.113.9:4711, 10.9.9.9'])
      expectRefusal(await lookUp(from), 403, /only to STATEHOUSE_PROVISIONING_NETWORKS/);
    const first = bodyOf(await lookUp('::ffff:10.1.0.7, 10.9.9.9:50000'));
    expect([first.config.agent_token.length, first.node.instance_info.note]).toEqual([
      43,
      'for the installer',
    ]);
    expect(bodyOf(await lookUp('10.1.0.8')).node.instance_info).toEqual({});
  },
  { STATEHOUSE_PROVISIONING_NETWORKS: '10.1.0.0/24; fd00::/64', STATEHOUSE_TRUSTED_PROXIES: '10.9.9.9' },
);

scenario('a spell as fake-hardware erases nothing', async (site) => {
  const server = await running(site);
  bodyOf(await site.api.put(`nodes/${server.uuid}/maintenance`, {}), 202);
  bodyOf(
    await site.api.patch(`nodes/${server.uuid}?reset_interfaces=true`, [add('/driver', 'fake-hardware')]),
  );
  await server.take('deleted', 'available');
  await remove(site, server);
  const next = await nodeOn(site, server.bmc);
  expect((await next.take('manage', 'manageable')).driver_internal_info.erase_owed).toBe(true);
});

scenario('a cleaning that is tried again times out, and its failure outlives the node', async (site) => {
  const driverInfo = { deploy_iso: DEPLOY_ISO, clean_callback_timeout: 5 };
  const bmc = site.lab.add();
  const node = await nodeOn(site, bmc, driverInfo);
  await node.take('manage', 'manageable');
  await node.take('inspect', 'manageable');
  for (const _ of [1, 2]) {
    expect(await node.take('provide', 'clean failed')).toMatchObject({
      fault: 'clean failure',
      last_error: expect.stringMatching(/Timed out/),
    });
    await node.take('manage', 'manageable');
  }
  await remove(site, node);
  const next = await nodeOn(site, bmc);
  await next.set('/automated_clean', false);
  await next.take('manage', 'manageable');
  expect((await next.take('provide', 'clean failed')).last_error).toMatch(/The last erase failed/);
});

scenario(
  "a node that strays to another's address, or holds one of its MACs, is the one that is named",
  async (site) => {
    const [stray, server] = [await running(site), await running(site)];
    await stray.set('/driver_info/redfish_address', server.bmc.address);
    await server.take('rebuild', 'active');
    expect((await stray.take('rebuild', 'deploy failed')).last_error).toMatch(/shows another server/);

    const waiting = await site.server();
    await site.api.create('ports', { node_uuid: stray.uuid, address: waiting.bmc.macs[1] });
    expect((await waiting.take('active', 'deploy failed')).last_error).toContain(
      `is a port of node ${stray.uuid}`,
    );
  },
);
