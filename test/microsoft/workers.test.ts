import { randomUUID } from 'node:crypto';
import { TableClient } from '@azure/data-tables';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Emulator, startEmulator } from '../../src/products/ironic/redfish/emulator/index.js';
import { providerSetting, type Rig, startEngine, type Worker } from '../rig/engine.js';
import { fleet, IMAGE, mapFewAtOnce, settled } from '../support/azure/fleet.js';
import { eventually, httpClient } from '../support/service.js';
import { range } from '../support/store/samples.js';

const NODES = 100;
const PATIENCE_MS = 900_000;
let emulator: Emulator;
let rig: Rig;
let second: Worker;

async function partitionOwners(): Promise<string[]> {
  const options = { allowInsecureConnection: true };
  const table = TableClient.fromConnectionString(
    rig.azurite.connectionString,
    'StatehouseHubPartitions',
    options,
  );
  const owners = [];
  for await (const { CurrentOwner } of table.listEntities<any>()) owners.push(CurrentOwner);
  return owners;
}

const sharing = () =>
  eventually(async () => expect(new Set((await partitionOwners()).filter(Boolean)).size).toBe(2));

beforeAll(async () => {
  emulator = await startEmulator();
  rig = await startEngine({
    env: {
      [providerSetting('partitionCount')]: '2',
      STATEHOUSE_POWER_SYNC_INTERVAL: '0',
      // As on Azure. With 100 nodes at work, a shorter one is lost on a busy machine.
      RIG_LEASE_SECONDS: '30',
    },
  });
  second = await rig.addWorker();
  await sharing();
});
afterAll(() => Promise.all([rig.stop(), emulator.close()]));

test('concurrent creates of one node name, sent to both workers, have one winner', async () => {
  const clients = [rig, second].map(({ url }) =>
    httpClient(url, { 'x-openstack-ironic-api-version': '1.81' }),
  );
  const uuids = range(12).map(() => randomUUID());
  const answers = await Promise.all(
    uuids.map(async (uuid, turn) =>
      settled(
        rig.url,
        await clients[turn % 2]!.post('/v1/nodes', { uuid, name: 'contested', driver: 'fake-hardware' }),
      ),
    ),
  );
  expect(answers.filter(({ status }) => status === 409)).toHaveLength(11);
  const uuid = uuids[answers.findIndex(({ status }) => status < 300)];
  for (const client of clients) expect((await client.get('/v1/nodes')).body.nodes).toMatchObject([{ uuid }]);
});

test(`${NODES} nodes deploy while one of the two workers is killed`, { timeout: PATIENCE_MS }, async () => {
  const nodes = fleet(emulator, () => rig.url);
  const all = await mapFewAtOnce(10, range(NODES), (index) => nodes.enrol(`node-${index}`, 'ramdisk'));
  await sharing();

  // No deploy can end before the kill, and the dying worker holds calls that have already taken effect.
  const gates = all.map(({ bmc }, index) => bmc.hold(index % 4 === 0 ? 'insert' : 'power-on', 'after'));
  const deployThrough = [nodes, fleet(emulator, () => second.url)];
  await mapFewAtOnce(10, all, (node, index) => deployThrough[index % 2]!.deploy(node));
  await reached(gates, NODES / 2);
  await second.kill();
  for (const gate of gates) gate.release();

  await mapFewAtOnce(10, all, (node) => nodes.waitFor(node, 'active'));
  expect(new Set(await partitionOwners()).size).toBe(1);
  await mapFewAtOnce(10, all, async (node) => {
    const history = await nodes.history(node);
    const { version } = await nodes.call('GET', `/api/machines/ironic-node/instances/${node.uuid}`);
    expect(history.map((row) => row.version)).toEqual(range(version, 1));
    expect(history.slice(1).map(({ from }) => from)).toEqual(history.slice(0, -1).map(({ to }) => to));
    expect(history.filter(({ from, to }) => from !== to).map(({ to }) => to)).toEqual([
      'available',
      'deploying',
      'active',
    ]);
    expect(node.bmc.boots).toMatchObject([{ device: 'cdrom', image: IMAGE }]);
  });
});

function reached(gates: { reached: Promise<unknown> }[], count: number): Promise<void> {
  let left = count;
  return new Promise((resolve) => {
    for (const gate of gates) gate.reached.then(() => --left === 0 && resolve());
  });
}
