// As on Flex Consumption, the worker that serves HTTP runs nothing else.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Emulator, startEmulator } from '../../src/products/ironic/redfish/emulator/index.js';
import { type Rig, startEngine, type Worker } from '../rig/engine.js';
import { fleet, IMAGE, mapFewAtOnce } from '../support/azure/fleet.js';
import { eventually, httpClient } from '../support/service.js';
import { range } from '../support/store/samples.js';

let emulator: Emulator;
let rig: Rig;
let front: Worker;
let nodes: ReturnType<typeof fleet>;

beforeAll(async () => {
  emulator = await startEmulator();
  rig = await startEngine({ env: { STATEHOUSE_POWER_SYNC_INTERVAL: '0' } });
  front = await rig.addWorker({ httpOnly: true });
  nodes = fleet(emulator, () => front.url);
});
afterAll(() => Promise.all([rig.stop(), emulator.close()]));

const askEngine = (path: string) => httpClient(rig.engineUrl()).get(path);
const stateOf = ({ uuid }: { uuid: string }) => askEngine(`entities/instance/ironic-node~${uuid}`);

test('one node deploys through Redfish to active, and another times out to deploy failed', async () => {
  const [good, silent] = await Promise.all([
    nodes.enrol('good', 'installer'),
    nodes.enrol('silent', 'installer', { deploy_callback_timeout: 2 }),
  ]);
  await Promise.all([good, silent].map(nodes.deploy));
  await nodes.install(good);
  await Promise.all([nodes.waitFor(good, 'active'), nodes.waitFor(silent, 'deploy failed')]);

  expect(good.bmc.boots).toMatchObject([{ device: 'cdrom', image: IMAGE }, { device: 'disk' }]);
  expect(silent.bmc.boots).toHaveLength(1);
  expect((await nodes.call('GET', '/v1/nodes/silent')).last_error).toMatch(/time/i);
  const failures = (await nodes.history(silent)).filter(
    ({ from, to }) => to === 'deploy failed' && from !== to,
  );
  expect(failures).toMatchObject([{ from: 'wait call-back' }]);
  expect([rig, front].map((worker) => worker.logs().includes('Instance changed'))).toEqual([true, false]);
});

test('finished orchestrations are purged, while every entity and a running timer survive', async () => {
  const [done, waiting] = await Promise.all([
    nodes.enrol('done', 'ramdisk'),
    nodes.enrol('waiting', 'installer'),
  ]);
  await Promise.all([done, waiting].map(nodes.deploy));
  await Promise.all([nodes.waitFor(done, 'active'), nodes.waitFor(waiting, 'wait call-back')]);
  async function survey() {
    const instances: any[] = (await askEngine('instances?top=1000&showInput=false')).body;
    const idsOf = (wanted: (instance: any) => boolean) =>
      instances.filter(wanted).map(({ instanceId }) => instanceId);
    return {
      finished: idsOf(({ runtimeStatus }) => runtimeStatus === 'Completed'),
      entities: idsOf(({ instanceId }) => instanceId.startsWith('@')),
      alarms: idsOf(({ name, runtimeStatus }) => name === 'alarm_v1' && runtimeStatus === 'Running'),
    };
  }
  const before = await eventually(async () => {
    const found = await survey();
    expect(found.alarms).not.toEqual([]);
    return found;
  });
  expect(before.finished.length).toBeGreaterThan(5);
  expect(before.entities).toEqual(
    expect.arrayContaining([done, waiting].map(({ uuid }) => `@instance@ironic-node~${uuid}`)),
  );

  await rig.restart({ STATEHOUSE_SWEEP_SCHEDULE: '*/2 * * * * *', STATEHOUSE_PURGE_AFTER: '1s' });
  await eventually(async () => expect((await survey()).finished).toEqual([]));
  const after = await survey();
  expect(after.entities).toEqual(before.entities);
  expect(after.alarms).not.toEqual([]);
  expect(rig.logs()).not.toContain('A part of the sweep failed');

  await rig.restart({ STATEHOUSE_SWEEP_SCHEDULE: '' });
  await nodes.install(waiting);
  await nodes.waitFor(waiting, 'active');
});

test("a node's state is no larger after 2,000 events than after 1,000", { timeout: 900_000 }, async () => {
  const node = await nodes.enrol('busy', 'ramdisk');
  const path = `/api/machines/ironic-node/instances/${node.uuid}/events`;
  const http = httpClient(front.url, { prefer: 'respond-async' });
  const send = (turn: number) =>
    http.post(path, { event: 'set_maintenance', data: { maintenance: turn % 2 === 0 } });
  // The order of a burst is the engine's choice, so the state is measured after one more event on its own.
  async function sizeAfter1000() {
    let state = (await stateOf(node)).body;
    for (const burst of [...Array(9).fill(111), 1]) {
      const revision = state.revision + burst;
      await mapFewAtOnce(20, range(burst), send);
      state = await eventually(async () => {
        const { body } = await stateOf(node);
        expect([body.revision, body.published]).toEqual([revision, revision]);
        return body;
      });
    }
    return JSON.stringify(state).length;
  }
  const first = await sizeAfter1000();
  expect(await sizeAfter1000()).toBeLessThanOrEqual(first);
  expect((await stateOf(node)).body.instance.version).toBeGreaterThan(2000);
});
