import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startService } from '../test/support/service.js';
import { clusterOn } from '../test/support/yarn/cluster.js';
import { peakMbIn } from './support/peak-memory.js';

const MEGABYTES = [20, 200];
const LARGEST_RATIO = 12;
/** Peaks differ by this much between runs of the same job. */
const MEMORY_NOISE = 1.15;
const MAKE_TEXT = join(import.meta.dirname, '../examples/word-count/make-text.mjs');

const mapper = `awk '{ for (i = 1; i <= NF; i++) print $i "\\t1" }'`;
const sum = `awk -F'\\t' '$1 "" != k && NR > 1 { print k "\\t" n; n = 0 } { k = $1 ""; n += $2 } END { print k "\\t" n }'`;
const BY_NUMBER = {
  'stream.num.map.output.key.fields': 2,
  'mapreduce.job.output.key.comparator.class': 'KeyFieldBasedComparator',
  'mapreduce.partition.keycomparator.options': '-k2,2nr -k1,1',
};
const JOBS = {
  'word count, lines': { mapper, reducer: sum },
  "word count, Hadoop's rules and a combiner": { mapper, combiner: sum, reducer: sum, properties: {} },
  'lines sorted by a number': { mapper: `awk '{ print $1 "\\t" NF "\\t" $0 }'`, properties: BY_NUMBER },
};

/** The most that any running task of a worker has held, in MB. Linux only. */
function peakOfTasks(worker: number): number {
  const read = (path: string): string => {
    try {
      return readFileSync(path, 'utf8');
    } catch {
      return '';
    }
  };
  const statuses = readdirSync('/proc').map((pid) => read(`/proc/${pid}/status`));
  const own = statuses.filter((status) => status.includes(`\nPPid:\t${worker}\n`));
  return Math.max(0, ...own.map(peakMbIn));
}

export async function run(): Promise<void> {
  const service = await startService({ env: { STATEHOUSE_LOG_LEVEL: 'warn' } });
  const cluster = clusterOn(service);
  const rows: Record<string, object> = {};
  const faults: string[] = [];
  try {
    const { child } = await cluster.startWorker({ cores: 2 });
    const folder = cluster.folder();
    for (const size of MEGABYTES)
      execFileSync('sh', ['-c', `"$0" "$1" ${size} >${size}`, process.execPath, MAKE_TEXT], { cwd: folder });

    async function measure(job: object, size: number): Promise<{ seconds: number; peak: number }> {
      let peak = 0;
      const watch = setInterval(() => {
        peak = Math.max(peak, peakOfTasks(child.pid ?? 0));
      }, 100);
      const began = performance.now();
      const paths = { input: join(folder, `${size}`), output: join(cluster.folder(), 'out') };
      const id = await cluster.submitJob({ ...job, ...paths, maps: 2, reduces: 2 });
      while (
        (await cluster.get(`/api/machines/yarn-rm-app/instances/${id}?wait=FINISHED,FAILED&timeout=60`)).body
          .data.finishedAt === 0
      );
      clearInterval(watch);
      const { finalStatus, diagnostics } = await cluster.ended(id);
      if (finalStatus !== 'SUCCEEDED') throw new Error(diagnostics);
      return { seconds: (performance.now() - began) / 1000, peak };
    }

    for (const [name, job] of Object.entries(JOBS)) {
      const [small, large] = [await measure(job, 20), await measure(job, 200)];
      rows[name] = {
        '20 MB, s': +small.seconds.toFixed(1),
        '200 MB, s': +large.seconds.toFixed(1),
        '20 MB, peak MB': Math.round(small.peak),
        '200 MB, peak MB': Math.round(large.peak),
      };
      if (large.seconds > small.seconds * LARGEST_RATIO)
        faults.push(`${name}: over ${LARGEST_RATIO} times as long.`);
      if (large.peak > small.peak * MEMORY_NOISE) faults.push(`${name}: more memory for a task.`);
    }
  } finally {
    await cluster.stopWorkers();
    await service.stop();
  }
  console.table(rows);
  if (faults.length > 0) throw new Error(faults.join('\n'));
}
