import assert from 'node:assert/strict';
import { type IronicApi, ironicApi } from '../test/support/ironic-api/api.js';
import { startService } from '../test/support/service.js';
import { drive, forTurns, times } from './support/load.js';

const SIZES = [1000, 10_000] as const;
const PAGE = 100;
const SAMPLES = 500;
const ALLOWED_RATIO = 2;

type Costs = Record<string, number>;

/** The median time, in milliseconds, of one request after another. */
async function cost(api: IronicApi, path: (turn: number) => string): Promise<number> {
  const sample = (): Promise<{ p50: number }> => drive(1, forTurns(SAMPLES), (turn) => api.show(path(turn)));
  await sample();
  return (await sample()).p50;
}

async function measure(api: IronicApi, size: number): Promise<Costs> {
  const nodes: { uuid: string; name: string }[] = await api.all(`nodes?limit=${PAGE}`);
  assert.equal(nodes.length, size, 'paging gives as many nodes as there are');
  assert.equal(new Set(nodes.map(({ uuid }) => uuid)).size, size, 'paging gives each node once');
  // Spread over the whole fleet, short of its last pages, which would not be full.
  const pick = (turn: number): (typeof nodes)[number] =>
    nodes[(turn * 7919) % (size - 4 * PAGE)] ?? assert.fail();
  return {
    'show by UUID': await cost(api, (turn) => `nodes/${pick(turn).uuid}`),
    'show by name': await cost(api, (turn) => `nodes/${pick(turn).name}`),
    [`page of ${PAGE}`]: await cost(api, (turn) => `nodes?limit=${PAGE}&marker=${pick(turn).uuid}`),
    [`filtered page of ${PAGE}`]: await cost(
      api,
      (turn) => `nodes?limit=${PAGE}&resource_class=class-1&marker=${pick(turn).uuid}`,
    ),
  };
}

export async function run(): Promise<void> {
  const service = await startService({ env: { STATEHOUSE_LOG_LEVEL: 'warn' } });
  const api = ironicApi(service.url);
  const costs: Costs[] = [];
  try {
    let count = 0;
    for (const size of SIZES) {
      await drive(
        32,
        () => count < size,
        () => api.node({ name: `node-${count}`, resource_class: `class-${count++ % 3}` }),
      );
      costs.push(await measure(api, size));
    }
  } finally {
    await service.stop();
  }
  const [small = {}, large = {}] = costs;
  const rows = Object.entries(small).map(([what, ms]) => ({ what, ms, largeMs: large[what] ?? Number.NaN }));
  console.table(
    Object.fromEntries(
      rows.map(({ what, ms, largeMs }) => [
        what,
        {
          '1,000 nodes, ms': ms.toFixed(2),
          '10,000 nodes, ms': largeMs.toFixed(2),
          cost: times(largeMs / ms),
        },
      ]),
    ),
  );
  const met = rows.every(({ ms, largeMs }) => largeMs <= ms * ALLOWED_RATIO);
  console.log(`Paging gave each node once. Within ${ALLOWED_RATIO} times the cost: ${met ? 'yes' : 'NO'}`);
}
