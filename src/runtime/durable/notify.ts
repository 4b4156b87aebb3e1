import { messageOf } from '../../base/errors.js';
import { announce, type Change } from '../../core/index.js';
import type { EntityState } from '../entity/state.js';
import type { Report } from '../entity/turn.js';
import type { Runtime, Span } from '../runtime.js';
import { FEED_TOPIC, instanceTopic, verdictTopic } from '../waiters.js';
import { withinIoLimit } from './lookups.js';

/** Tells waiting requests, the log, the metrics and the machine's watchers what has just been published. */
export async function notifyListeners(
  runtime: Runtime,
  key: string,
  { address, instance, history, verdicts }: EntityState,
): Promise<void> {
  const { waiters, telemetry, log, machines } = runtime;
  for (const { requestId, body } of verdicts) waiters.notify(verdictTopic(key, requestId), body);
  waiters.notify(instanceTopic(key));
  if (history.length === 0) return;

  waiters.notify(FEED_TOPIC);
  for (const change of history) {
    const { version, event, from, to, by, trace } = change;
    log[from === to ? 'debug' : 'info']('Instance changed', {
      machine: address.machine,
      id: address.id,
      version,
      event,
      from,
      to,
      by,
      requestId: trace,
    });
    telemetry.emit('change', change, address);
  }
  const report = (error: unknown): void =>
    log.warn('A watcher failed', { ...address, error: messageOf(error) });
  const machine = await withinIoLimit(
    'Loading a definition',
    machines.find(address.machine, instance?.machineVersion),
  ).catch(report);
  if (machine)
    announce(
      machine,
      address.id,
      history.map(({ details: _, ...change }) => change),
      report,
    );
}

export function logReport({ log, telemetry }: Runtime, { address }: EntityState, report: Report): void {
  if (report.kind === 'timeout') telemetry.emit('timeout', { ...report, machine: address.machine });
  if (report.kind === 'parked')
    log.warn('An operation is parked and will be retried', { ...address, error: messageOf(report.error) });
  if (report.kind === 'orphaned-answer')
    log.warn('A hook answered after its instance was deleted', {
      ...address,
      hook: report.hook,
      outcome: report.outcome,
    });
  if (report.kind === 'dropped' && !report.isTold) {
    const { by, trace: requestId } = report.request;
    log.warn('A message from another instance was dropped', {
      ...address,
      by,
      code: report.problem.code,
      requestId,
    });
  }
}

/** An operation that belongs to no trace and adds no history, such as an early alarm, is not worth a trace of its own. */
export function endSpan(
  span: Span,
  { address }: EntityState,
  changes: readonly Change[],
  hasParent: boolean,
): void {
  const [first] = changes;
  if (!first && !hasParent) return;
  span.end(`${address.machine} ${first?.event ?? 'unchanged'}`, {
    'statehouse.machine': address.machine,
    'statehouse.id': address.id,
    'statehouse.event': first?.event,
    'statehouse.from': first?.from ?? undefined,
    'statehouse.to': changes.at(-1)?.to ?? undefined,
  });
}
