import type { z } from 'zod';
import { messageOf } from '../base/errors.js';
import { faultsOf, formatFault } from '../base/faults.js';
import { quote } from '../base/text.js';
import { unlistedFields } from './data-schema.js';
import { type Draft, Refused } from './draft.js';
import { MAX_CHAIN } from './limits.js';
import type { Row, StateNode } from './machine.js';
import type { MachineEvent, Refusal, StepResult } from './snapshot.js';

/** Runs `begin` and then each event that was raised. All of it takes effect, or none. */
export function transact(draft: Draft, begin: (draft: Draft) => void): StepResult {
  const first = draft.event;
  try {
    begin(draft);
    for (let count = 1, next = draft.raised.shift(); next; count++, next = draft.raised.shift()) {
      if (count > MAX_CHAIN) throw new Error(`it raised more than ${MAX_CHAIN} events in a chain`);
      draft.event = next;
      dispatch(draft);
    }
    return draft.accept();
  } catch (error) {
    return refusal(draft, first, error);
  }
}

function refusal({ machine, before: { state }, event }: Draft, first: MachineEvent, error: unknown): Refusal {
  const { code, message, status } =
    error instanceof Refused
      ? error
      : new Refused('action-failed', `An action for ${quote(event.name)} failed: ${messageOf(error)}`);
  return {
    ok: false,
    code,
    message,
    status,
    state,
    event: first.name,
    allowed: machine.states.get(state)?.allowed ?? [],
  };
}

/** Refuses an event that no state would accept, and otherwise checks its data. */
export function checkEvent(draft: Draft): void {
  const { machine, event } = draft;
  const definition = machine.events.get(event.name);
  if (!definition)
    throw refusedWithChoices('unknown-event', `is not an event of ${machine.name}`, event, draft.node());
  if (definition.internal && event.external) {
    throw refusedWithChoices(
      'internal-event',
      'is internal and cannot be sent from outside',
      event,
      draft.node(),
    );
  }
  draft.payload = definition.data
    ? parseData(definition.data, event.data, `The data of ${quote(event.name)}`, event.external)
    : event.data;
}

/** Handles the draft's current event. */
export function dispatch(draft: Draft): void {
  checkEvent(draft);
  const { machine, event, state } = draft;
  const node = draft.node();
  if (event.target !== undefined) draft.setTarget(event.target);

  const row = node.rows.get(event.name);
  const command = row ? undefined : machine.commands.get(event.name);
  if (row) takeTransition(draft, node, row);
  else if (command) {
    command(draft);
    draft.finishEvent(state, false);
  } else throw refusedWithChoices('not-allowed', 'is not allowed now', event, node);
}

function refusedWithChoices(
  code: Refusal['code'],
  what: string,
  event: MachineEvent,
  { name, allowed }: StateNode,
): Refused {
  const choices = allowed.length > 0 ? allowed.map(quote).join(', ') : 'no events';
  return new Refused(code, `${quote(event.name)} ${what}. The state ${quote(name)} allows ${choices}.`);
}

/** With `strict`, a field that the schema would leave out is a fault. */
export function parseData(schema: z.ZodType, data: unknown, subject: string, strict = false): unknown {
  const parsed = schema.safeParse(data === undefined ? {} : data);
  const faults = parsed.success
    ? (strict ? unlistedFields(schema, data, parsed.data) : []).map(
        (path) => `${path}: there is no such field`,
      )
    : faultsOf(parsed.error).map(formatFault);
  if (faults.length > 0) throw new Refused('invalid', `${subject} is not valid: ${faults.join('; ')}`);
  return parsed.data;
}

function takeTransition(draft: Draft, from: StateNode, row: Row): void {
  const allowed = row.guard ? row.guard(draft) : true;
  if (allowed !== true) {
    throw new Refused(
      'guard',
      (typeof allowed === 'string' && allowed) ||
        `A guard refuses ${quote(row.event)} in the state ${quote(from.name)}.`,
    );
  }
  const to = leave(draft, from, row);
  if (row.hook !== undefined) draft.startHook(row.hook, draft.payload);
  if (to !== from.name) enter(draft, draft.node(to));
  draft.finishEvent(from.name, to !== from.name);
  if (to !== from.name) react(draft);
}

/** Runs the exit and transition actions, and returns the state to go to. A self-loop does not exit. */
function leave(draft: Draft, from: StateNode, row: Row): string {
  const mayStay = from.exit !== undefined && row.to.includes(from.name);
  if (mayStay) {
    // The exit action runs first, but only if the state is left, which the row's action decides. So run that
    // action once to learn its target, and undo it. Actions are pure, so running one twice is safe.
    const rewind = draft.checkpoint();
    if (runAction(draft, row) === from.name) return from.name;
    rewind();
  }
  from.exit?.(draft);
  const to = runAction(draft, row);
  if (mayStay && to === from.name)
    throw new Error(`it leaves ${quote(to)} before that state's exit action has run, and stays after it`);
  return to;
}

/** Runs the row's action, and returns the target that it or the sender picked. */
function runAction(draft: Draft, row: Row): string {
  const asked = draft.event.to;
  if (asked !== undefined && !row.to.includes(asked)) {
    throw new Refused(
      'invalid',
      `${quote(row.event)} cannot lead to ${quote(asked)}, only to ${targetsOf(row)}.`,
    );
  }
  const picked = row.action?.(draft);
  if (typeof picked === 'string') {
    if (!row.to.includes(picked))
      throw new Error(`it picked ${quote(picked)}, but may only pick ${targetsOf(row)}`);
    if (asked === undefined || asked === picked) return picked;
    throw new Refused(
      'invalid',
      `${quote(row.event)} picks its own target, so "to" cannot be ${quote(asked)}.`,
    );
  }
  const to = row.to.length === 1 ? row.to[0] : asked;
  if (to === undefined) throw new Refused('invalid', `${quote(row.event)} needs "to": ${targetsOf(row)}.`);
  return to;
}

function targetsOf(row: Row): string {
  return row.to.map(quote).join(' or ');
}

/** Enters a state. The previous state's deadline is dropped, and its hook superseded. */
export function enter(draft: Draft, node: StateNode): void {
  draft.state = node.name;
  draft.visit++;
  draft.enteredAt = draft.now;
  draft.deadline = null;
  draft.supersedeHook();
  draft.target = draft.pending.target ?? node.target ?? (draft.target === node.name ? null : draft.target);
  if (node.hook !== undefined && draft.pending.hook === undefined) draft.startHook(node.hook);
  node.enter?.(draft);
}

export function react(draft: Draft): void {
  const { react: reaction } = draft.node();
  const event = typeof reaction === 'function' ? reaction(draft) : reaction;
  if (event) draft.raised.push({ name: event, by: draft.event.by });
}
