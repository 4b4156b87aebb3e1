import { storageFault } from '../base/json.js';
import { quote } from '../base/text.js';
import type { Route } from './configuration.js';
import { isSameData, newFaults } from './data-schema.js';
import { withDoubt, withoutEnded } from './doubt.js';
import {
  type DeadlineRequest,
  type Draft,
  type HookRequest,
  NONE,
  type PendingChanges,
  truncate,
} from './draft.js';
import { senderOf, stepOf } from './hook-runs.js';
import { type StateNode, TIMEOUT } from './machine.js';
import type { Accepted, Change, Effect, HookRun, KeptProblem, Snapshot } from './snapshot.js';
import { areImplied, earliest, failureOf, startTimer, timersOf, withTimeRead } from './timers.js';
import { contains, hasEnded, lineOf, regionsOf, withAncestors } from './tree.js';

// Turns what actions have asked of a draft into history, effects and the next snapshot.

const NOTHING: Readonly<PendingChanges> = {};

type Writable<Fields> = { -readonly [Name in keyof Fields]: Fields[Name] };

/** Applies the target, timer and hook changes that one event brings, then adds its history row. */
export function finishEvent(draft: Draft, from: string | null, route?: Route): void {
  const { requests: pending = NOTHING, event } = draft;
  draft.scope = undefined;
  if (pending.target !== undefined) draft.target = pending.target;
  if (route?.hasTimers) for (const node of route.entered) startTimers(draft, node);
  if (pending.deadlines) for (const request of pending.deadlines) moveTimeout(draft, request);
  if (pending.hooks) for (const request of pending.hooks) replaceHook(draft, request);
  if (route || !pending.quiet || (pending.note ?? pending.error ?? pending.superseded) !== undefined) {
    const change = addHistoryRow(
      draft,
      event.name,
      from,
      draft.state,
      pending.error ?? event.error,
      pending.note,
    );
    if (route && (draft.machine.isNested || from === draft.state)) {
      change.entered = route.enteredNames;
      change.active = draft.active;
    }
  }
  draft.requests = undefined;
}

export function addHistoryRow(
  draft: Draft,
  event: string,
  from: string | null,
  to: string | null,
  error?: string,
  note?: string,
): Writable<Change> {
  const by = draft.event.by ?? 'unknown';
  const change: Writable<Change> = { version: ++draft.version, at: draft.now, event, from, to, by };
  if (error !== undefined) change.error = truncate(error);
  if (note !== undefined) change.note = truncate(note);
  if (draft.requests?.superseded !== undefined) change.superseded = draft.requests.superseded;
  const record: Writable<Extract<Effect, { kind: 'record' }>> = { kind: 'record', change };
  if (draft.event.data !== undefined) record.payload = draft.event.data;
  if (draft.data !== draft.before.data) record.data = draft.data;
  draft.emit(record);
  return change;
}

function startTimers(draft: Draft, node: StateNode): void {
  const isOverridden = draft.pending.deadlines?.some(({ state = node.name }) => state === node.name);
  const rules = node.timers.filter(({ name }) => name !== TIMEOUT || !isOverridden);
  draft.timers = [...draft.timers, ...rules.flatMap((rule) => startTimer(node, rule, draft.data, draft.now))];
}

/** The timeout is the state's own, or else that of an active state inside it, or else of one around it. */
function moveTimeout(draft: Draft, { state = draft.state, at }: DeadlineRequest): void {
  const scope = draft.node(state);
  const active = withAncestors(draft.configuration.leaves);
  const node = [...active.filter((each) => contains(scope, each)), ...lineOf(scope)].find(
    ({ timeout }) => timeout,
  );
  const rule = node?.timeout;
  if (!rule && typeof at === 'number')
    throw new Error(`it set a deadline in ${quote(state)}, which has no timeout to fire`);
  const owner = node?.name ?? state;
  const earlier = draft.timers.find((timer) => timer.name === TIMEOUT && timer.state === owner);
  const since = earlier?.since ?? draft.enteredAt;
  draft.timers = draft.timers.filter((timer) => timer !== earlier);
  if (!node || !rule || at === null) return;
  const moved =
    at === 'renew'
      ? startTimer(node, rule, draft.data, draft.now, since)
      : [{ name: TIMEOUT, state: owner, at, since }];
  draft.timers = [...draft.timers, ...moved];
}

/** A new hook takes the place of its own state's. Cancelling also ends those of the states inside it. */
function replaceHook(draft: Draft, { state, hook }: HookRequest): void {
  const owner = state === undefined ? undefined : draft.node(state);
  supersedeHooks(
    draft,
    (run) => !owner || (hook ? run.state === state : contains(owner, draft.node(run.state))),
  );
  if (!hook) return;
  const run = { ...hook, run: ++draft.hookStep, attempt: 1, startedAt: hook.startedAt ?? draft.now };
  draft.hooks = [...draft.hooks, owner ? ownedBy(owner, run, run.run) : run];
  // A row of another region may have left that state in the same event.
  if (state !== undefined && !draft.isIn(state)) supersedeHooks(draft, (each) => each.state === state);
  const isReplaced = (failed: KeptProblem): boolean =>
    failed.kind === 'hook' &&
    failed.hook.name === hook.name &&
    failed.hook.state === state &&
    isSameData(failed.hook.input, hook.input);
  draft.problems = withoutEnded(draft.problems, isReplaced, draft.now);
}

/** A run as a machine with nested states keeps it. */
export function ownedBy(owner: StateNode, { regions: _, ...run }: HookRun, step: number): HookRun {
  const regions = regionsOf(owner);
  return { ...run, step, state: owner.name, ...(regions.length > 0 && { regions }) };
}

/** Ends hooks at work. The history names each, unless it sent this event itself or asked to be aborted. */
export function supersedeHooks(draft: Draft, isEnded: (run: HookRun) => boolean): void {
  const { pending, event, machine } = draft;
  for (const run of draft.hooks.filter(isEnded)) {
    const { name, state, failure } = run;
    draft.problems = withDoubt(
      draft.problems,
      { ...run, step: stepOf(draft.before, run) },
      failure?.cause,
      draft.now,
    );
    if (
      (event.by === senderOf(name) && (event.origin ?? state) === state) ||
      machine.hooks.get(name)?.abortable
    )
      continue;
    pending.superseded = pending.superseded === undefined ? name : `${pending.superseded}, ${name}`;
  }
  draft.hooks = draft.hooks.filter((run) => !isEnded(run));
}

/** The result of a step that has come to rest. Throws if its data cannot be stored. */
export function accept(draft: Draft): Accepted {
  const { before } = draft;
  if (draft.deleted) {
    supersedeHooks(draft, () => true);
    addHistoryRow(draft, 'delete', draft.state, null);
    draft.emit({ kind: 'delete' });
    draft.timers = NONE;
  } else if (draft.data !== before.data) checkData(draft);
  if (draft.timers.length > 0 && (draft.data !== before.data || draft.visit !== before.visit))
    updateTimers(draft);

  const snapshot = snapshotOf(draft);
  if (draft.hookStep > before.hookStep)
    for (const hook of draft.hooks)
      if (hook.run > before.hookStep) draft.emit({ kind: 'hook', step: hook.run, hook });
  if (snapshot.deadline !== null && snapshot.deadline !== before.deadline)
    draft.emit({ kind: 'timer', at: snapshot.deadline });
  return { ok: true, snapshot, effects: draft.effects ?? [], reply: draft.replyValue };
}

/** Reads each `at` afresh. An instance that has ended has no row left for a delayed `raise`. */
export function updateTimers(draft: Draft): void {
  const { machine, id, data } = draft;
  const isOver = hasEnded(machine, draft);
  draft.timers = draft.timers
    .filter(({ state, name }) => !isOver || state !== undefined || machine.commands.has(name))
    .map((timer) => withTimeRead(machine, timer, id, data));
}

function checkData({ machine: { dataSchema }, before, data }: Draft): void {
  const unstorable = storageFault('the data', data);
  if (unstorable) throw new Error(unstorable);
  const faults = dataSchema ? newFaults(dataSchema, before.data, data) : [];
  if (faults.length > 0) throw new Error(`the data would break its schema: ${faults.join('; ')}`);
}

function snapshotOf(draft: Draft): Snapshot {
  const { id, parent, state, target, version, visit, enteredAt, timers, hooks, hookStep, data } = draft;
  const deadline = timers.length > 0 ? earliest(timers) : null;
  const hook = hooks.length > 0 ? (hooks[0] as HookRun) : null;
  const snapshot: Writable<Snapshot> = {
    id,
    parent,
    state,
    target,
    version,
    visit,
    enteredAt,
    deadline,
    hook,
    hookStep,
    data,
  };
  if (draft.machine.isNested || (draft.before.active && draft.active.length > 1))
    snapshot.active = draft.active;
  if (timers.length > 0 && !areImplied(timers, snapshot)) snapshot.timers = timers;
  if (hooks.length > 1) snapshot.otherHooks = hooks.slice(1);
  if (draft.remembered) snapshot.remembered = draft.remembered;
  if (draft.deferred.length > 0) snapshot.deferred = draft.deferred;
  if (draft.children.length > 0) snapshot.children = draft.children;
  if (draft.problems.length === 0) return snapshot;

  // A timer's problem ends when that timer has been moved or stopped.
  const kept = timers.filter((timer) => timersOf(draft.before).some((earlier) => earlier.at === timer.at));
  const stillDue = kept.map((timer) => failureOf(draft, timer));
  const problems = draft.problems.filter(
    (problem) => problem.kind !== 'timeout' || stillDue.includes(problem),
  );
  if (problems.length > 0) snapshot.problems = problems;
  return snapshot;
}
