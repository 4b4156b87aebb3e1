import { execFile, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { z } from 'zod';
import { freePort } from '../test/support/free-port.js';
import { eventually, startService } from '../test/support/service.js';
import { times } from './support/load.js';
import { startPeer } from './support/peer-process.js';

const REFERENCE = resolve(import.meta.dirname, '../../shared/ironic');

const listing = z.object({ medianMs: z.number() });
const reportSchema = z.object({
  lifecyclesPerSecond: z.number(),
  getNode: z.object({ perSecond: z.number() }),
  list: listing,
  listDetail: listing,
});
type Report = z.output<typeof reportSchema>;

/** 200 lifecycles with 20 clients, then ten seconds of showing nodes, then lists of 1,000. */
async function load(url: string): Promise<Report> {
  const { stdout } = await promisify(execFile)(process.execPath, [
    join(REFERENCE, 'lifecycle-load.mjs'),
    url,
  ]);
  return reportSchema.parse(JSON.parse(stdout));
}

async function loadIronic(): Promise<Report> {
  if (spawnSync('/usr/bin/python3', ['-c', 'import ironic']).status !== 0) {
    throw new Error('Ironic is not installed: apt-get install --no-install-recommends python3-ironic');
  }
  const data = mkdtempSync(join(tmpdir(), 'ironic-'));
  const port = await freePort();
  const stop = startPeer('sh', [join(REFERENCE, 'start-ironic.sh'), String(port), data]);
  try {
    await eventually(async () => {
      const answer = await fetch(`http://127.0.0.1:${port}/v1/drivers`);
      z.object({ drivers: z.array(z.unknown()).nonempty() }).parse(await answer.json());
    });
    return await load(`http://127.0.0.1:${port}`);
  } finally {
    await stop();
    rmSync(data, { recursive: true });
  }
}

const row = ({ lifecyclesPerSecond, getNode, list, listDetail }: Report): object => ({
  'lifecycles a second': lifecyclesPerSecond,
  'shows a second': Math.round(getNode.perSecond),
  'list of 1,000, ms': Math.round(list.medianMs),
  'with detail, ms': Math.round(listDetail.medianMs),
});

export async function run(): Promise<void> {
  const service = await startService();
  const ours = await load(service.url).finally(service.stop);
  if (process.env.BENCH_PEERS === 'no') return console.table({ Statehouse: row(ours) });
  const theirs = await loadIronic();
  console.table({ Statehouse: row(ours), Ironic: row(theirs) });
  console.log(`Lifecycles: ${times(ours.lifecyclesPerSecond / theirs.lifecyclesPerSecond)} as fast`);
  console.log(`Showing: ${times(ours.getNode.perSecond / theirs.getNode.perSecond)} as fast`);
  console.log(`Listing: ${times(theirs.list.medianMs / ours.list.medianMs)} as fast`);
}
