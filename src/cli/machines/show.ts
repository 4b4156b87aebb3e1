import { formatDuration } from '../../base/duration.js';
import type { MachineClient } from '../../client/machine-client.js';
import type { InstanceOf } from '../../client/types.js';
import type { HistoryView } from '../../features/machines/schemas.js';
import { count, type JsonFlag, print, table } from '../../kit/cli/output.js';
import type { WaitFlags } from './wait.js';

/** The two largest units, such as `2h5m`. */
export function roughly(ms: number): string {
  const rounded = Math.abs(ms) < 1000 ? Math.abs(ms) : Math.round(Math.abs(ms) / 1000) * 1000;
  return /^(\d+[a-z]+){1,2}/.exec(formatDuration(rounded))?.[0] ?? '0s';
}

export function fromNow(time: string): string {
  const ms = Date.parse(time) - Date.now();
  return ms > 0 ? `in ${roughly(ms)}` : `${roughly(ms)} ago`;
}

/** The state, followed by its active leaves if it has several. */
export function describeState({ state, active }: Pick<InstanceOf, 'state' | 'active'>): string {
  return active.length > 1 ? `${state} [${active.join(', ')}]` : state;
}

export function describeMove({ from, to, active = [] }: Pick<HistoryView, 'from' | 'to' | 'active'>): string {
  if (to !== null && active.length > 1)
    return `${from === null || from === to ? '' : `${from} -> `}${describeState({ state: to, active: [...active] })}`;
  if (from === null || from === to) return to ?? '';
  return `${from} -> ${to ?? '(deleted)'}`;
}

export function remarkOf({ error, note, superseded }: HistoryView): string {
  return [error, note, superseded && `Superseded the hook ${superseded}`].filter(Boolean).join('; ');
}

/** One line for each thing that a row says of the data. */
export function detailLines({ details: { data, answer, changes = [], isCut } = {} }: HistoryView): string[] {
  const json = (value: unknown): string => JSON.stringify(value) ?? '(none)';
  return [
    data !== undefined && `data: ${json(data)}`,
    answer !== undefined && `answer: ${json(answer)}`,
    ...changes.map(({ field, from, to }) => `${field}: ${json(from)} -> ${json(to)}`),
    isCut === true && '(shortened)',
  ].filter((line) => line !== false);
}

function describeProblem({
  cause,
  since,
  nextTry,
  attemptsLeft,
  others,
}: NonNullable<InstanceOf['problem']>): string {
  const left =
    attemptsLeft === null
      ? ', with no limit'
      : attemptsLeft
        ? `, ${count(attemptsLeft, 'attempt')} left`
        : '';
  const next = nextTry
    ? `next try ${fromNow(nextTry)}${left}`
    : 'waits for "statehouse retry" or "statehouse dismiss"';
  return `${cause} (since ${fromNow(since)}; ${next}${others > 0 ? `; and ${others} more` : ''})`;
}

function listed(items: readonly string[]): string | null {
  return items.join('; ') || null;
}

/** Prints the instance, once it is in a state that `--wait` names. */
export async function showInstance(
  machine: MachineClient,
  found: InstanceOf & { reply?: unknown },
  flags: JsonFlag & WaitFlags & { idempotencyKey?: string },
): Promise<void> {
  const { wait, timeout } = flags;
  const instance = wait ? { ...found, ...(await machine.waitFor(found.id, wait, { timeout })) } : found;
  print(flags, instance, () => {
    const {
      id,
      target,
      deadline,
      timers,
      hooks,
      deferred,
      children,
      parent,
      allowedEvents,
      data,
      reply,
      enteredAt,
    } = instance;
    const rows = Object.entries({
      id,
      machine: `${instance.machine}, version ${instance.machineVersion}`,
      state: `${describeState(instance)} (entered ${fromNow(enteredAt)})`,
      target,
      deadline: deadline && `${deadline} (${fromNow(deadline)})`,
      timers: timers.some(({ name }) => name !== 'timeout')
        ? listed(timers.map(({ name, at }) => `${name} ${fromNow(at)}`))
        : null,
      hook: listed(
        hooks.map(({ name, attempt, paused }) => `${name}, attempt ${attempt}${paused ? ', paused' : ''}`),
      ),
      deferred: listed(deferred.map(({ event }) => event)),
      children: listed(
        children.map(({ machine: name, count, running }) => `${running} of ${count} ${name} still running`),
      ),
      problem: instance.problem && describeProblem(instance.problem),
      answer: instance.problem?.data,
      parent: parent && `${parent.machine}/${parent.id}`,
      allowed: allowedEvents.join(', ') || 'no events',
      data,
      reply,
      note:
        flags.idempotencyKey && data === null
          ? 'This answer is from the first use of the key. That instance has been deleted since.'
          : null,
    });
    return table(
      [],
      rows.filter(([, value]) => value != null),
    );
  });
}
