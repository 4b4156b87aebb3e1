import { expect, onTestFinished, test } from 'vitest';
import { startEmulator } from '../../../src/products/ironic/redfish/emulator/index.js';
import { add, ironicApi, randomMac } from '../../support/ironic-api/api.js';
import { runImport } from '../../support/ironic-api/import.js';
import { useIronicApi } from '../../support/ironic-api/suite.js';
import { startService } from '../../support/service.js';

const { service, api } = useIronicApi({ STATEHOUSE_POWER_SYNC_INTERVAL: '0' });
const importing = (input: string, ...flags: string[]) => runImport(service.url, ['-', ...flags], input);

test.concurrent('a CSV: a dry run and a real one name the same bad rows, and a repeat adds only what is missing', async () => {
  const [mac, other, taken] = [randomMac(), randomMac(), randomMac()];
  await api.create('ports', { node_uuid: await api.node(), address: taken });
  const rows = [
    'Name,Driver,MAC,Traits,State',
    `csv-1,fake-hardware,${mac},custom_gpu,Active`,
    'csv 2,fake-hardware,,,',
    '',
    'csv-1,fake-hardware,,,',
    `csv-3,fake-hardware,${taken},,`,
    'csv-4,ipmi,,,',
    'csv-5,fake-hardware,,,deploying',
    'csv-6,,,,',
    'csv-7,fake-hardware,,,',
  ].join('\r\n');
  const faults = [
    /row 3 \(csv 2\): .*name: must be/,
    /row 5 \(csv-1\): It repeats the name csv-1 of row 2/,
    /row 6 \(csv-3\): .* belongs to another node/,
    /row 7 \(csv-4\): .*only Redfish/,
    /row 8 \(csv-5\): It is "deploying"/,
    /row 9 \(csv-6\): .*needs a BMC address/,
  ];
  const imported = async () =>
    (await api.all('nodes'))
      .map(({ name }) => name)
      .filter((name) => name?.startsWith('csv'))
      .sort();

  const dry = await importing(rows, '--dry-run');
  expect(dry.stdout).toContain('8 nodes: 2 to create, 6 not imported.');
  expect(await imported()).toEqual([]);
  const real = await importing(rows);
  expect(real.stdout).toContain('8 nodes: 2 created, 6 not imported.');
  for (const { code, stdout } of [dry, real]) {
    expect(code).toBe(8);
    for (const fault of faults) expect(stdout).toMatch(fault);
  }
  expect(await imported()).toEqual(['csv-1', 'csv-7']);
  expect(await api.show('nodes/csv-1')).toMatchObject({ provision_state: 'active', traits: ['CUSTOM_GPU'] });

  const again = await importing(`name,mac\ncsv-1,${mac}\ncsv-7,${other}`, '--json');
  expect(again.code).toBe(0);
  expect(JSON.parse(again.stdout).results).toMatchObject([
    { outcome: 'unchanged' },
    { outcome: 'completed', notes: [`gains port ${other}`] },
  ]);
});

test.concurrent('a YAML file brings chassis, port groups and ports, once', async () => {
  const [bonded, single] = [randomMac(), randomMac()];
  const file = `
chassis:
  - description: yaml rack
    nodes:
      - driver: fake-hardware
        network_interface: flat
        portgroups: [{ mode: 802.3ad, ports: [{ address: "${bonded}" }] }]
        ports: [{ address: "${single}" }]`;
  expect((await importing(file, '--dry-run')).stdout).toContain('1 node: 1 to create.');
  expect((await importing(file)).stdout).toContain('network_interface flat becomes noop');
  expect((await importing(file)).stdout).toBe('1 node: 1 already there.\n1 chassis: 1 already there.\n');

  const [port] = await api.all(`ports/detail?address=${bonded}`);
  expect(await api.all(`nodes/${port.node_uuid}/portgroups/detail`, 'portgroups')).toMatchObject([
    { uuid: port.portgroup_uuid, mode: '802.3ad' },
  ]);
  const { chassis_uuid } = await api.show(`nodes/${port.node_uuid}`);
  expect((await api.show(`chassis/${chassis_uuid}`)).description).toBe('yaml rack');
});

test('a running Ironic: servers arrive as they are with no request to the BMC, and passwords follow in a CSV', async () => {
  const [emulator, old] = await Promise.all([
    startEmulator(),
    startService({ env: { STATEHOUSE_POWER_SYNC_INTERVAL: '0' } }),
  ]);
  onTestFinished(async () => void (await Promise.all([emulator.close(), old.stop()])));
  const server = emulator.add({ power: 'On' });
  const from = ironicApi(old.url);
  const fields = {
    driver: 'redfish',
    name: 'db',
    driver_info: server.driverInfo,
    deploy_interface: 'ramdisk',
  };
  const uuid = await from.node(
    { ...fields, instance_info: { boot_iso: 'http://images.example/os.iso' } },
    'manage',
    'adopt',
  );
  await from.patch('nodes/db', [add('/protected', true)]);
  await from.create('ports', { node_uuid: uuid, address: randomMac() });
  await from.create('allocations', { node: 'db', name: 'db-allocation' });
  server.requests.length = 0;

  const run = await runImport(service.url, [`${old.url}/v1/`]);
  expect(run.code, run.stderr + run.stdout).toBe(0);
  expect(run.stdout).toContain(`node ${uuid} (db): driver_info.redfish_password`);
  const { instance_uuid } = await from.show('nodes/db');
  expect(await api.show('nodes/db')).toMatchObject({
    uuid,
    instance_uuid,
    provision_state: 'active',
    power_state: 'power on',
    protected: true,
  });
  expect(await api.show('allocations/db-allocation')).toMatchObject({ state: 'active', node_uuid: uuid });
  expect(await api.all('nodes/db/ports', 'ports')).toHaveLength(1);

  expect((await importing(`name,password\ndb,${server.driverInfo.redfish_password}`)).stdout).toContain(
    'gains redfish_password',
  );
  expect((await importing('name,password\ndb,another')).stdout).toContain('keeps its own redfish_password');
  expect((await runImport(service.url, [old.url])).stdout).toBe('1 node: 1 already there.\n');
  expect(server.requests).toEqual([]);
  expect(await api.show('nodes/db/management/boot_device')).toHaveProperty('boot_device');
  expect((await service.storedBytes()).includes(server.driverInfo.redfish_password)).toBe(false);
});

test.concurrent('a password that loses its spaces is noted for a node that is there, too', async () => {
  await api.node({ name: 'spaced' });
  const { stdout } = await importing('name,password\nspaced,"secret "');
  expect(stdout).toContain('gains redfish_password');
  expect(stdout).toContain('the spaces round its redfish_password are dropped');
});

test.concurrent('a protected node is imported in any state that it can be in', async () => {
  const nodes = ['rescue failed', 'unrescue failed', 'service failed', 'available'].map(
    (provision_state, index) => ({
      name: `kept-${index}`,
      driver: 'fake-hardware',
      protected: true,
      provision_state,
    }),
  );
  const { stdout } = await importing(JSON.stringify(nodes));
  expect(stdout).toContain('"available" cannot be protected');
  expect(stdout).toContain('3 created');
});

test.concurrent('a node whose cleaning had failed cannot skip its next one', async () => {
  const nodes = ['clean failed', 'inspect failed'].map((provision_state, index) => ({
    name: `unclean-${index}`,
    driver: 'fake-hardware',
    automated_clean: false,
    provision_state,
  }));
  await importing(JSON.stringify(nodes));
  for (const { name } of nodes) await api.drive(name, 'manage', 'provide');
  expect(await api.show('nodes/unclean-0')).toMatchObject({
    provision_state: 'clean failed',
    last_error: expect.stringContaining('cannot be skipped'),
  });
  expect((await api.show('nodes/unclean-1')).provision_state).toBe('available');
});

test.concurrent('an object in place of text makes a bad entry, and stops nothing', async () => {
  const odd = { toString: 1 };
  const nodes = [{ name: odd }, { driver: odd }, { driver: 'fake-hardware', ports: [{ address: odd }] }];
  const { code, stdout } = await importing(JSON.stringify(nodes));
  expect(code).toBe(8);
  expect(stdout).toContain('3 nodes: 3 not imported.');
});

test.concurrent('a source that cannot be read is an error that names the cause', async () => {
  expect(await runImport(service.url, ['missing.csv'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no such file'),
  });
  expect(await runImport(service.url, [`${service.url}/health`])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('does not answer as Ironic'),
  });
});

test.concurrent('a dry run names each running server that has no agent to erase it', async () => {
  const rows = [
    'name,address,state,automated_clean',
    'owing,127.0.0.1:1,active,',
    'waived,127.0.0.1:2,active,no',
  ];
  const { stdout } = await importing(rows.join('\n'), '--dry-run');
  expect(stdout).toMatch(/\n {2}row 2 \(owing\): owes an erase, and cannot be undeployed yet/);
  expect(stdout).not.toContain('waived');
});
