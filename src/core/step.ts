import { quote } from '../base/text.js';
import { accept, addHistoryRow, finishEvent } from './commit.js';
import { routeInto } from './configuration.js';
import { checkEvent, dispatch, parseData, refusal, transact } from './dispatch.js';
import { Draft, Refused } from './draft.js';
import type { Machine } from './machine.js';
import type { Accepted, Address, MachineEvent, Refusal, Snapshot, StepResult } from './snapshot.js';
import { follow, raiseDone } from './transition.js';
import { addEntered, isFinal } from './tree.js';

/**
 * Applies one event or command. Pure: it reads no clock, does no I/O and changes none of its arguments.
 * It does not replay deferred events: see deferred.ts.
 */
export function step<State extends string, Event extends string, Data>(
  machine: Machine<State, Event, Data>,
  snapshot: Snapshot<State, Data>,
  event: NoInfer<Event | MachineEvent<Event>>,
  now: number,
): StepResult<State, Data> {
  const draft = new Draft(machine, snapshot, typeof event === 'string' ? { name: event } : event, now);
  return transact(draft, dispatch) as StepResult<State, Data>;
}

export interface StartOptions<State extends string = string> {
  readonly id?: string;
  /** A stored state to resume in. Its timers run; its enter action, hook, children and reaction do not. */
  readonly state?: State;
  readonly target?: State | null;
  readonly data?: unknown;
  readonly parent?: Address | null;
  readonly by?: string;
  /** Refuse a field that the schema would leave out. */
  readonly strict?: boolean;
}

/** Makes the first snapshot. Refuses a terminal or unknown state, and data that fails the schema. */
export function start<State extends string, Event extends string, Data>(
  machine: Machine<State, Event, Data>,
  options: NoInfer<StartOptions<State>>,
  now: number,
): StepResult<State, Data> {
  const { id = '', parent = null, state = machine.initial, data = {}, target, by } = options;
  const blank = {
    id,
    parent,
    state,
    target: null,
    version: 0,
    visit: 0,
    enteredAt: now,
    deadline: null,
    hook: null,
    hookStep: 0,
    data,
  };
  return transact(new Draft(machine, blank, { name: 'create', by }, now), (draft) => {
    const node = draft.node();
    if (isFinal(node))
      throw new Refused('invalid', `${quote(state)} is terminal, so an instance cannot start there`);
    if (machine.dataSchema)
      draft.replaceData(parseData(machine.dataSchema, data, 'The starting data', options.strict));
    if (target) draft.setTarget(target);
    machine.onCreate?.(draft);

    const route = routeInto(machine, addEntered(machine, machine.root, [node], undefined));
    if (options.state === undefined) return follow(draft, null, route);
    draft.arrive(route);
    draft.visit = 1;
    draft.target = route.entered.findLast((each) => each.target !== null)?.target ?? null;
    finishEvent(draft, null, route);
    for (const done of route.completed) raiseDone(draft, done);
  }) as StepResult<State, Data>;
}

/** Asks the machine's `onDelete` whether the instance may go. */
export function remove<State extends string, Event extends string, Data>(
  machine: Machine<State, Event, Data>,
  snapshot: Snapshot<State, Data>,
  by: string | undefined,
  now: number,
): StepResult<State, Data> {
  return transact(new Draft(machine, snapshot, { name: 'delete', by }, now), (draft) => {
    machine.onDelete?.(draft);
    draft.deleteInstance();
  }) as StepResult<State, Data>;
}

/** Adds a history row for an event that could not be applied, and changes nothing else. */
export function drop(
  machine: Machine,
  snapshot: Snapshot,
  event: MachineEvent,
  why: string,
  now: number,
): Accepted {
  const draft = new Draft(machine, snapshot, event, now);
  addHistoryRow(
    draft,
    event.name,
    snapshot.state,
    snapshot.state,
    event.error ? `${event.error} (${why})` : why,
  );
  return accept(draft);
}

/** The refusal that an event would meet in any state: it is unknown or internal, or its data is bad. */
export function eventRefusal(machine: Machine, snapshot: Snapshot, event: MachineEvent): Refusal | undefined {
  const draft = new Draft(machine, snapshot, event, snapshot.enteredAt);
  try {
    checkEvent(draft, machine.events.get(event.name));
    return undefined;
  } catch (error) {
    return refusal(draft, event, error);
  }
}
