import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { openSqliteStore } from '../src/store/sqlite/index.js';
import type { InstanceQuery, Store } from '../src/store/store.js';
import { temporaryFolder } from '../test/support/host/process.js';
import { drive, forTurns } from './support/load.js';

const FLEETS = [10_000, 100_000];

/** Each part of a filter matches half the fleet, and no instance matches both. */
const FILTERS: Record<string, Omit<InstanceQuery, 'limit'>> = {
  'a state and a label': { states: ['on'], labels: { site: 'south' } },
  'two labels': { labels: { site: 'north', vendor: 'b' } },
  'a state and longerThan': { states: ['on'], enteredBefore: 0 },
};

function add(store: Store, number: number): Promise<void> {
  const [state, site, vendor] = number % 2 === 0 ? ['on', 'north', 'a'] : ['off', 'south', 'b'];
  const name = { machine: 'm', id: `i${number}`, revision: 1 };
  const labels = { site, vendor, serial: `${number}` };
  const row = { ...name, incarnation: 'i', createdAt: number, enteredAt: number, state, labels, body: {} };
  return store.publish({ ...name, row, history: [], verdicts: [] });
}

/** The median time that the SQLite store takes to find that a combined filter matches nothing. */
export async function run(): Promise<void> {
  const folder = temporaryFolder();
  const store = openSqliteStore(join(folder, 'store.db'));
  const table: Record<string, Record<string, number>> = {};
  try {
    let size = 0;
    for (const fleet of FLEETS) {
      await drive(500, forTurns(fleet - size), () => add(store, size++));
      for (const [name, filter] of Object.entries(FILTERS)) {
        const { p50 } = await drive(1, forTurns(50), async () => {
          if ((await store.listInstances('m', { ...filter, limit: 100 })).items.length > 0)
            throw new Error(`${name} matches.`);
        });
        table[name] = { ...table[name], [`ms among ${fleet}`]: +p50.toFixed(2) };
      }
    }
    console.table(table);
  } finally {
    await store.close();
    rmSync(folder, { recursive: true });
  }
}
