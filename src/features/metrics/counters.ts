import { Counter, Histogram, type Registry } from 'prom-client';
import type { Change } from '../../core/index.js';
import { DEFAULT_FAILURE_EVENT } from '../../core/machine.js';
import { TIMER_FAILED } from '../../core/timeouts.js';
import type { Runtime } from '../../runtime/runtime.js';
import { seriesLimit } from './series-limit.js';

const SECONDS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 240];

/** Counts what this process does. No label holds an id, a path or an event's name, which senders choose. */
export function addCounters(registry: Registry, telemetry: Runtime['telemetry']): void {
  const counter = (name: string, labelNames: string[], help: string): ((...labels: string[]) => void) => {
    const metric = new Counter({ name: `statehouse_${name}`, help, labelNames, registers: [registry] });
    const limited = seriesLimit();
    return (...labels) => metric.labels(...limited(...labels)).inc();
  };
  const timer = (
    name: string,
    labelNames: string[],
    help: string,
  ): ((ms: number, ...labels: string[]) => void) => {
    const registers = [registry];
    const metric = new Histogram({
      name: `statehouse_${name}`,
      help,
      labelNames,
      buckets: SECONDS,
      registers,
    });
    const limited = seriesLimit();
    return (ms, ...labels) => metric.labels(...limited(...labels)).observe(Math.max(0, ms) / 1000);
  };

  const created = counter('instances_created_total', ['machine'], 'Instances created.');
  const deleted = counter('instances_deleted_total', ['machine'], 'Instances deleted.');
  const moved = counter('transitions_total', ['machine', 'from', 'to'], 'Stored changes of state.');
  const erred = counter(
    'errors_total',
    ['machine', 'state'],
    'History rows with an error, by the state it arose in.',
  );
  telemetry.on('change', (change, { machine }) => {
    const { from, to, entered } = change;
    if (from === null) created(machine);
    else if (to === null) deleted(machine);
    else if (from !== to || entered) moved(machine, from, to);
    if (isError(change)) erred(machine, from ?? to ?? '');
  });

  const called = counter('hook_calls_total', ['machine', 'hook', 'outcome'], 'Calls of hooks.');
  const hookTook = timer('hook_duration_seconds', ['machine', 'hook'], 'How long one call of a hook took.');
  telemetry.on('hook', ({ machine, hook, outcome, ms }) => {
    called(machine, hook, outcome);
    hookTook(ms, machine, hook);
  });

  const late = timer('timeout_lateness_seconds', ['machine'], 'How long after its deadline a timeout fired.');
  const fired = counter('timers_fired_total', ['machine', 'state', 'timer'], 'Timers that have fired.');
  telemetry.on('timeout', ({ machine, state, timer: name, lateMs }) => {
    late(lateMs, machine);
    fired(machine, state, name);
  });

  const answered = counter('http_requests_total', ['method', 'status'], 'HTTP requests answered.');
  const requestTook = timer(
    'http_request_duration_seconds',
    ['method'],
    'Time to answer, long polls included.',
  );
  telemetry.on('http', ({ method, status, ms }) => {
    answered(method, String(status));
    requestTook(ms, method);
  });
}

/** The row of every `timeout` says that it timed out, but a reminder or an expiry is as the machine planned it. */
function isError({ error, by, event }: Change): boolean {
  return error !== undefined && (by !== 'timer' || event === DEFAULT_FAILURE_EVENT || event === TIMER_FAILED);
}
