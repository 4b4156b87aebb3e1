// Microsoft's engine on Azurite, with the deployment's host.json. As on Flex Consumption, HTTP has its own worker.
import { setTimeout as sleep } from 'node:timers/promises';
import { startEmulator } from '../src/products/ironic/redfish/emulator/index.js';
import { buildRig } from '../test/rig/build.js';
import { type Rig, startEngine } from '../test/rig/engine.js';
import { fleet } from '../test/support/azure/fleet.js';
import { httpClient } from '../test/support/service.js';
import { percentile } from './support/load.js';
import { TOGGLE_MACHINE } from './support/machines.js';

const EVENTS = 20;
const DEPLOYS = 2;
/** Long enough for the engine's polling to slow to its longest interval. */
const QUIET_MS = 2500;
const IDLE_MS = 20_000;

interface Usage {
  /** Messages sent and deleted. */
  queue: number;
  /** Requests for messages, whether any came or not. */
  polls: number;
  table: number;
  blob: number;
  /** Calls of the entity, the orchestrators and the activity. */
  executions: number;
  ms: number;
}

async function usageSoFar(rig: Rig): Promise<Usage> {
  const usage = { queue: 0, polls: 0, table: 0, blob: 0, executions: 0, ms: Date.now() };
  for (const { service, method, resource, count } of await rig.azurite.transactions()) {
    if (service === 'Queue') usage[method === 'GET' ? 'polls' : 'queue'] += count;
    else usage[service === 'Table' ? 'table' : 'blob'] += count;
    // The rig renews its leases five times as often as Azure does.
    if (resource.endsWith('Partitions')) usage.table -= count * 0.8;
    if (/^BATCH \w+History$|^DELETE .*workitems$/.test(`${method} ${resource}`)) usage.executions += count;
  }
  return usage;
}

async function usageOf(rig: Rig, work: () => Promise<unknown>): Promise<Usage> {
  const before = await usageSoFar(rig);
  await work();
  await sleep(QUIET_MS);
  const after = await usageSoFar(rig);
  for (const key of Object.keys(after) as (keyof Usage)[]) after[key] -= before[key];
  return after;
}

/** Divided by `times`, after taking off what an idle app would have used meanwhile. */
function each({ ms, ...usage }: Usage, times: number, idle?: Usage): Record<string, number> {
  const own = (key: string, count: number): number =>
    count - (idle ? (idle[key as keyof Usage] * ms) / idle.ms : 0);
  return Object.fromEntries(
    Object.entries(usage).map(([key, count]) => [key, Math.round((10 * own(key, count)) / times) / 10]),
  );
}

async function latencies(url: string, pauseMs: number): Promise<Record<string, number>> {
  const samples: number[] = [];
  while (samples.length < EVENTS) {
    // Uneven, so that events do not fall into step with the engine's polls.
    await sleep(pauseMs * (1 + Math.random() / 2));
    const sent = performance.now();
    const { status, text } = await httpClient(url).post('/api/machines/toggle/instances/a/events', {
      event: 'flip',
    });
    if (status !== 200) throw new Error(`${status}: ${text}`);
    samples.push(performance.now() - sent);
  }
  return { 'p50 ms': Math.round(percentile(samples, 0.5)), 'p90 ms': Math.round(percentile(samples, 0.9)) };
}

export async function run(): Promise<void> {
  buildRig();
  const emulator = await startEmulator();
  const rig = await startEngine({ asDeployed: true, env: { STATEHOUSE_POWER_SYNC_INTERVAL: '0' } });
  try {
    const front = await rig.addWorker({ httpOnly: true });
    const http = httpClient(front.url);
    await http.put('/api/machines/toggle', TOGGLE_MACHINE);
    await http.post('/api/machines/toggle/instances', { id: 'a' });
    await latencies(front.url, 0);

    const latency = {
      'one worker for both': await latencies(rig.url, 0),
      'HTTP apart, back to back': await latencies(front.url, 0),
      'HTTP apart, idle engine': {},
    };
    await sleep(QUIET_MS);
    const idle = await usageOf(rig, () => sleep(IDLE_MS));
    const events = await usageOf(rig, async () => {
      latency['HTTP apart, idle engine'] = await latencies(front.url, QUIET_MS);
    });
    console.table(latency);

    const nodes = fleet(emulator, () => front.url);
    const enrolled = await Promise.all(
      Array.from({ length: DEPLOYS }, (_, index) => nodes.enrol(`node-${index}`, 'installer')),
    );
    await sleep(QUIET_MS);
    const deploys = await usageOf(rig, async () => {
      for (const node of enrolled) {
        await nodes.deploy(node);
        await nodes.install(node);
        await nodes.waitFor(node, 'active');
      }
    });
    console.table({
      'an idle minute': each(idle, idle.ms / 60_000),
      'an event': each(events, EVENTS, idle),
      'a deploy': each(deploys, DEPLOYS, idle),
    });
    console.log(
      `A deploy took ${((deploys.ms - QUIET_MS) / DEPLOYS / 1000).toFixed(1)} s, with a BMC and an installer that answer at once.`,
    );
  } finally {
    await Promise.all([rig.stop(), emulator.close()]);
  }
}
