import { Counter, Gauge, type Registry } from 'prom-client';
import type { Services } from '../../kit/services.js';
import { seriesLimit } from './series-limit.js';

/** Values that are read at each scrape. */
export function addGauges(registry: Registry, services: Services): void {
  const registers = [registry];
  new Gauge({
    name: 'statehouse_instances',
    help: 'Instances in each state, across the whole service.',
    labelNames: ['machine', 'state'],
    registers,
    async collect(): Promise<void> {
      const counts = await countInstances(services);
      const limited = seriesLimit();
      this.reset();
      for (const [machine, state, count] of counts) this.labels(...limited(machine, state)).inc(count);
    },
  });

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

/** An empty state reads 0, so that an alert on it has a series to look at. */
async function countInstances({ machines, instances }: Services): Promise<[string, string, number][]> {
  const perMachine = (await machines.list()).map(async ({ name, states }) => {
    const { counts } = await instances(name).countActive();
    return [...new Set([...states.keys(), ...counts.keys()])].map((state): [string, string, number] => [
      name,
      state,
      counts.get(state) ?? 0,
    ]);
  });
  return (await Promise.all(perMachine)).flat();
}
