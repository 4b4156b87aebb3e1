import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startEngine } from '../test/support/embedded-engine.js';
import { CLI } from '../test/support/host/process.js';
import { httpClient } from '../test/support/service.js';
import { TOGGLE_MACHINE } from './support/machines.js';

const EVENTS = 1000;
const INSTANCES = '/api/machines/toggle/instances';

/** What one event costs the data file, for an instance with 10 KB of data. Linux only. */
export async function run(): Promise<void> {
  const engine = await startEngine({
    command: ['--import', join(import.meta.dirname, '../test/support/host/sql-meter.mjs'), CLI, 'serve'],
  });
  const { child } = engine.process();
  async function read(): Promise<number[]> {
    // For whatever follows the answer.
    await sleep(200);
    child.send('counts');
    const [{ commits, bytes }] = await once(child, 'message');
    const toDisk = Number(/^write_bytes: (\d+)/m.exec(readFileSync(`/proc/${child.pid}/io`, 'utf8'))?.[1]);
    return [commits, bytes / 1000, toDisk / 1000];
  }
  try {
    const http = httpClient(engine.url);
    await http.put('/api/machines/toggle', TOGGLE_MACHINE);
    await http.post(INSTANCES, { id: 'a', data: { text: 'x'.repeat(10_000) } });
    const before = await read();
    for (let sent = 0; sent < EVENTS; sent++) {
      const { status, text } = await http.post(`${INSTANCES}/a/events`, { event: 'flip' });
      if (status !== 200) throw new Error(text);
    }
    const [commits, values, pages] = (await read()).map(
      (count, at) => +((count - (before[at] ?? 0)) / EVENTS).toFixed(1),
    );
    console.table({ 'An event': { commits, 'KB of values': values, 'KB of pages, to disk': pages } });
  } finally {
    await engine.stop();
  }
}
