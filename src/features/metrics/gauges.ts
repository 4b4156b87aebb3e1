import { Counter, Gauge, type Registry } from 'prom-client';
import type { Machine } from '../../core/index.js';
import type { Services } from '../../kit/services.js';
import { allPauses } from '../../runtime/pauses.js';
import { seriesLimit } from './series-limit.js';

type Reading = [labels: string[], value: number];

/** Values that are read at each scrape. */
export function addGauges(registry: Registry, services: Services): void {
  const registers = [registry];
  const stored = (name: string, help: string, labelNames: string[], read: () => Promise<Reading[]>): Gauge =>
    new Gauge({
      name,
      help,
      labelNames,
      registers,
      async collect(): Promise<void> {
        const readings = await read();
        const limited = seriesLimit();
        this.reset();
        for (const [labels, value] of readings) this.labels(...limited(...labels)).inc(value);
      },
    });
  stored(
    'statehouse_instances',
    'Instances in each state, across the whole service.',
    ['machine', 'state'],
    () =>
      perMachine(services, async ({ name, states }) => {
        const { counts } = await services.instances(name).countActive();
        // An empty state reads 0, so that an alert on it has a series to look at.
        return [...new Set([...states.keys(), ...counts.keys()])].map((state) => [
          [name, state],
          counts.get(state) ?? 0,
        ]);
      }),
  );
  stored('statehouse_problems', 'Instances that have a problem.', ['machine'], () =>
    perMachine(services, async ({ name }) => [
      [[name], (await services.instances(name).countProblems()).total],
    ]),
  );
  stored('statehouse_hooks_paused', "1 while a machine's hooks are paused.", ['machine'], async () => {
    const pauses = await allPauses(services.store);
    return perMachine(services, async ({ name }) => [[[name], Number(pauses.has(name))]]);
  });
  stored('statehouse_held', '1 while the service is held for an export or a restore.', [], async () => [
    [[], Number((await services.holds.current()) !== undefined)],
  ]);

  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name,
      help,
      registers,
      collect(): void {
        this.set(read());
      },
    });
  gauge(
    'statehouse_waiting_requests',
    'Requests that this process holds open.',
    () => services.waiters.waiting,
  );

  // The library's default metrics would wake an idle process a hundred times a second.
  gauge('process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss());
  gauge('process_start_time_seconds', 'When this process started.', () => performance.timeOrigin / 1000);
  new Counter({
    name: 'process_cpu_seconds_total',
    help: 'User and system CPU time.',
    registers,
    collect(): void {
      const { user, system } = process.cpuUsage();
      this.reset();
      this.inc((user + system) / 1e6);
    },
  });
}

async function perMachine(
  { machines }: Services,
  read: (machine: Machine) => Promise<Reading[]>,
): Promise<Reading[]> {
  return (await Promise.all((await machines.list()).map(read))).flat();
}
