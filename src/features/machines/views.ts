import { messageOf } from '../../base/errors.js';
import { storageFault } from '../../base/json.js';
import { attemptsLeft } from '../../core/attempts.js';
import { type HookRun, hooksOf, type Machine, problemsOf } from '../../core/index.js';
import { LATEST_TIME } from '../../core/limits.js';
import { findProblem } from '../../core/problems.js';
import { dueTimers } from '../../core/timeouts.js';
import { allowedEvents, leavesOf } from '../../core/tree.js';
import type { JsonAnswer } from '../../kit/http/route.js';
import type { Services } from '../../kit/services.js';
import { etagOf, type Instance } from '../../runtime/instance.js';
import type { Pause } from '../../runtime/pauses.js';
import type { MachineSource } from '../../runtime/runtime.js';
import type { HistoryRow } from '../../store/store.js';
import type { PauseView } from './machine-schemas.js';
import type { HistoryView, InstanceView } from './schemas.js';

/** 0.1.0 stored any number as a deadline. */
const iso = (time: number): string => new Date(Math.max(Math.min(time, LATEST_TIME), 0)).toISOString();

type Shown = Pick<InstanceView, 'data' | 'labels'> & { failure?: string };

/** An instance as the API shows it. Its secrets are still sealed, and `masked` hides them. */
export async function instanceView(machines: MachineSource, instance: Instance): Promise<InstanceView> {
  const {
    id,
    machineVersion,
    state,
    target,
    version,
    deadline,
    hook,
    parent,
    deferred = [],
    children = [],
  } = instance;
  const machine = await machines.find(instance.machine, machineVersion);
  const node = machine?.states.get(state);
  const { data, labels, failure } = shownData(machine, instance);
  return {
    id,
    machine: instance.machine,
    machineVersion,
    state,
    active: [...leavesOf(instance)],
    // After a failure the snapshot still holds the old target. In a stable state, show that state's own.
    target: node?.stable ? node.target : target,
    version,
    etag: etagOf(instance),
    data,
    allowedEvents: allowedEvents(machine, instance),
    deadline: deadline === null ? null : iso(deadline),
    timers: dueTimers(instance, Infinity).map(({ name, state = null, at }) => ({
      name,
      state,
      at: iso(Number(at)),
    })),
    hook: hook && hookView(hook),
    hooks: hooksOf(instance).map((run) => ({ ...hookView(run), state: run.state ?? state })),
    deferred: deferred.map(({ name, since }) => ({ event: name, since: iso(since) })),
    children: children.map(({ state, machine, count, running }) => ({
      state,
      machine,
      count,
      running: running.length,
    })),
    problem: problemView(machine, instance, failure),
    parent,
    labels,
    createdAt: iso(instance.createdAt),
    enteredAt: iso(instance.enteredAt),
    updatedAt: iso(instance.updatedAt),
  };
}

export async function instanceAnswer(
  { machines }: Services,
  instance: Instance,
): Promise<JsonAnswer<200, InstanceView>> {
  return {
    status: 200,
    body: await instanceView(machines, instance),
    headers: { ETag: etagHeader(instance) },
  };
}

export function etagHeader(instance: Instance): string {
  return `"${etagOf(instance)}"`;
}

export function pauseView({ since, by, reason }: Pause): PauseView {
  return { since: iso(since), by, reason };
}

function hookView({ name, attempt, notBefore, pauses }: HookRun): NonNullable<InstanceView['hook']> {
  return { name, attempt, notBefore: iso(notBefore), paused: pauses ? true : undefined };
}

/** Only the definition knows which fields to hide, so no data is shown if it is not loaded, or fails. */
function shownData(machine: Machine | undefined, { data }: Instance): Shown {
  if (!machine || data === null) return { data: null, labels: {} };
  const { present, labels } = machine.options;
  try {
    const shown = present ? present(data as object) : data;
    const fault = present && storageFault('its result', shown);
    if (fault) throw new Error(fault);
    const values = Object.entries(labels?.(data as object) ?? {});
    return {
      data: shown,
      labels: Object.fromEntries(
        values.flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]])),
      ),
    };
  } catch (error) {
    return {
      data: null,
      labels: {},
      failure: `The machine's "present" or "labels" function failed: ${messageOf(error)}`,
    };
  }
}

function problemView(
  machine: Machine | undefined,
  instance: Instance,
  failure: string | undefined,
): InstanceView['problem'] {
  const [first, ...others] = problemsOf(instance);
  if (!first)
    return failure
      ? { kind: 'present', cause: failure, since: iso(instance.updatedAt), nextTry: null, others: 0 }
      : null;
  const { since, nextTry } = first;
  const answer =
    first.kind === 'answer' && machine && !machine.options.present
      ? findProblem(instance, 'answer')?.answer
      : undefined;
  return {
    ...first,
    since: iso(since),
    nextTry: nextTry === null ? null : iso(nextTry),
    attemptsLeft: machine && first.kind === 'hook' ? attemptsOf(machine, instance, nextTry) : undefined,
    data: answer?.data,
    others: others.length,
  };
}

function attemptsOf(machine: Machine, instance: Instance, nextTry: number | null): number | null {
  const run = nextTry === null ? undefined : hooksOf(instance).find(({ failure }) => failure);
  return run ? attemptsLeft(machine, instance, run, Date.now()) : 0;
}

export function historyView({
  version,
  at,
  event,
  from,
  to,
  by,
  error,
  note,
  superseded,
  entered,
  active,
}: HistoryRow): HistoryView {
  return { version, at: iso(at), event, from, to, by, error, note, superseded, entered, active };
}
