import type { InstanceQuery } from '../src/store/store.js';
import { openTablesStore } from '../src/store/tables/index.js';
import { startAzurite } from '../test/support/azure/azurite.js';
import { startTablesProxy } from '../test/support/azure/tables-proxy.js';
import { instanceRow, publicationOf, range } from '../test/support/store/samples.js';

const SIZES = [2000, 20_000];
/** However large the fleet, this many have failed. They are spread evenly through it. */
const FAILED = 150;

const QUERIES: Record<string, Omit<InstanceQuery, 'limit'>> = {
  'no filter': {},
  'a state that most are in': { states: ['active'] },
  'a rare state': { states: ['failed'] },
  'a state that none is in': { states: ['cleaning'] },
  "one parent's four children": { labels: { $parent: 'rack/400' } },
  'a label, and two common states': { states: ['active', 'failed'], labels: { $parent: 'rack/400' } },
};

/** The rows that Azure Tables would scan for a page of 100. It throttles by those. */
export async function run(): Promise<void> {
  const table: Record<string, Record<string, number>> = {};
  for (const size of SIZES) {
    const azurite = await startAzurite();
    const proxy = await startTablesProxy(azurite);
    try {
      const store = await openTablesStore({ AzureWebJobsStorage: proxy.connectionString });
      for (const first of range(size / 200).map((batch) => batch * 200))
        await Promise.all(
          range(200, first).map((number) => store.publish(publicationOf(rowOf(number, size)))),
        );
      const keys = await proxy.keysOf('StatehouseIndex');
      for (const [name, query] of Object.entries(QUERIES)) {
        const list = (): Promise<unknown> => store.listInstances('node', { ...query, limit: 100 });
        table[name] = {
          ...table[name],
          [`of ${size}`]: await proxy.rowsScanned('StatehouseIndex', list, keys),
        };
      }
    } finally {
      proxy.close();
      await azurite.stop();
    }
  }
  console.table(table);
}

function rowOf(number: number, size: number): ReturnType<typeof instanceRow> {
  return instanceRow('node', `n${number}`, {
    createdAt: number,
    state: number % Math.floor(size / FAILED) === 0 ? 'failed' : 'active',
    labels: { $parent: `rack/${Math.floor(number / 4)}` },
  });
}
