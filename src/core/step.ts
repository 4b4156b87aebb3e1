import { quote } from '../base/text.js';
import { checkEvent, dispatch, enter, parseData, react, transact } from './dispatch.js';
import { Draft, Refused } from './draft.js';
import type { Machine } from './machine.js';
import type { Accepted, Address, MachineEvent, Refusal, Snapshot, StepResult } from './snapshot.js';

/** Applies one event or command. Pure: it reads no clock, does no I/O and changes none of its arguments. */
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
  /** A stored state to resume in. Its timeout runs; its enter action, hook and reaction do not. */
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
    if (node.terminal)
      throw new Refused('invalid', `${quote(state)} is terminal, so an instance cannot start there`);
    if (machine.dataSchema)
      draft.replaceData(parseData(machine.dataSchema, data, 'The starting data', options.strict));
    if (target) draft.setTarget(target);
    machine.onCreate?.(draft);

    const resumed = options.state !== undefined;
    if (resumed) Object.assign(draft, { visit: 1, target: node.target });
    else enter(draft, node);
    draft.finishEvent(null, true);
    if (!resumed) react(draft);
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
  draft.addHistoryRow(
    event.name,
    snapshot.state,
    snapshot.state,
    event.error ? `${event.error} (${why})` : why,
  );
  return draft.accept();
}

/** The refusal that an event would meet in any state: it is unknown or internal, or its data is bad. */
export function eventRefusal(machine: Machine, snapshot: Snapshot, event: MachineEvent): Refusal | undefined {
  const result = transact(new Draft(machine, snapshot, event, snapshot.enteredAt), checkEvent);
  return result.ok ? undefined : result;
}
