import type { z } from 'zod';
import { messageOf } from '../base/errors.js';
import { faultsOf, formatFault } from '../base/faults.js';
import { quote } from '../base/text.js';
import { startChildren, stopChildren } from './children.js';
import { accept, finishEvent } from './commit.js';
import { unlistedFields } from './data-schema.js';
import type { EventDefinition } from './definition.js';
import { type Draft, type RaisedEvent, Refused } from './draft.js';
import { MAX_CHAIN, MAX_DEFERRED, MAX_DEFERRED_BYTES, MAX_PROBLEM_CHARACTERS } from './limits.js';
import { NO_EVENT, type StateNode } from './machine.js';
import { select } from './select.js';
import type { MachineEvent, Refusal, StepResult } from './snapshot.js';
import { takeRows } from './transition.js';
import { allowedEvents, lostState } from './tree.js';

/** What the history calls the event of an eventless row. */
const ALWAYS = 'always';

/**
 * Runs `begin`, and then all that follows from it until the instance is at rest. All of it takes effect, or none.
 * `begin` returns true if it has deferred its event.
 */
export function transact(draft: Draft, begin: (draft: Draft) => unknown): StepResult {
  const first = draft.event;
  try {
    const isDeferred = begin(draft) === true;
    for (let count = 1; advance(draft); count++)
      if (count > MAX_CHAIN) throw new Error(`it raised more than ${MAX_CHAIN} events in a chain`);
    if (draft.deleted) stopChildren(draft, () => true);
    return isDeferred ? { ...accept(draft), isDeferred } : accept(draft);
  } catch (error) {
    return refusal(draft, first, error);
  }
}

/** Takes an eventless row, or else a raised event, or else starts a state's children. False if there is none. */
function advance(draft: Draft): boolean {
  const { machine, raised, unstarted, deleted } = draft;
  if (machine.hasEventlessRows && !deleted) {
    draft.event = { name: ALWAYS, by: draft.event.by };
    draft.payload = undefined;
    draft.previousData = draft.data;
    const { moves } = select(draft, draft.configuration.rowsFor(NO_EVENT));
    if (moves.length > 0) {
      takeRows(draft, moves);
      return true;
    }
  }
  if (raised.length > 0) {
    draft.event = raised[0] as RaisedEvent;
    draft.raised = raised.slice(1);
    dispatch(draft);
  } else if (unstarted.length > 0 && !deleted) {
    draft.unstarted = unstarted.slice(1);
    startChildren(draft, unstarted[0] as StateNode);
  } else return false;
  return true;
}

export function refusal({ machine, before, event }: Draft, first: MachineEvent, error: unknown): Refusal {
  const { code, message, status } =
    error instanceof Refused
      ? error
      : new Refused('action-failed', `An action for ${quote(event.name)} failed: ${messageOf(error)}`);
  return {
    ok: false,
    code,
    message,
    status,
    state: before.state,
    event: first.name,
    allowed: allowedEvents(machine, before),
  };
}

/** Refuses an event that no state would accept, and otherwise checks its data. */
export function checkEvent(draft: Draft, definition: EventDefinition | undefined): void {
  const { machine, event } = draft;
  if (!definition) throw refusedWithChoices(draft, 'unknown-event', `is not an event of ${machine.name}`);
  if (definition.internal && event.external)
    throw refusedWithChoices(draft, 'internal-event', 'is internal and cannot be sent from outside');
  draft.payload = definition.data
    ? parseData(definition.data, event.data, `The data of ${quote(event.name)}`, event.external)
    : event.data;
}

/** Handles the draft's current event. True if it was deferred. */
export function dispatch(draft: Draft): boolean {
  const { machine, event, state, data, configuration } = draft;
  const rows = configuration.rowsFor(event.name);
  checkEvent(draft, rows.definition);
  if (configuration.leaves.length === 0)
    throw new Refused(
      'invalid',
      `${quote(lostState(machine, draft) ?? state)} is not a state of ${machine.name}`,
    );
  if (event.target !== undefined) draft.setTarget(event.target);
  draft.previousData = data;
  if (event.note !== undefined) draft.note(event.note);
  if (event.isSaved) draft.update(event.data as object);
  if (
    machine.merge &&
    !event.isAboutChild &&
    (rows.candidates.length > 0 || machine.commands.has(event.name))
  )
    machine.merge(draft);

  const { moves, refusal: reason, deferring } = select(draft, rows);
  if (moves.length > 0) {
    takeRows(draft, moves);
    return false;
  }
  const command = machine.commands.get(event.name);
  if (deferring.length > 0) defer(draft);
  else if (command) command(draft);
  else if (event.isOptional) draft.note(reason ?? 'No row took it');
  else
    throw reason
      ? new Refused('guard', reason)
      : refusedWithChoices(draft, 'not-allowed', 'is not allowed now');
  finishEvent(draft, state);
  return deferring.length > 0;
}

/** Keeps the event for later, and undoes what it has merged. deferred.ts replays it. */
function defer(draft: Draft): void {
  const { isOptional: _, ...event } = draft.event;
  draft.data = draft.previousData;
  draft.deferred = [...draft.deferred, { ...event, since: draft.now }];
  draft.requests = { note: 'Deferred' };
  const json = JSON.stringify(draft.deferred);
  const isTooLarge =
    new TextEncoder().encode(json).length > MAX_DEFERRED_BYTES ||
    json.length + JSON.stringify(draft.problems).length > MAX_PROBLEM_CHARACTERS;
  if (draft.deferred.length > MAX_DEFERRED || isTooLarge) {
    const limit = `at most ${MAX_DEFERRED} events, in ${MAX_DEFERRED_BYTES} bytes, may wait`;
    throw new Refused(
      'too-many-deferred',
      `${quote(event.name)} is deferred in ${quote(draft.state)}, and ${limit}.`,
    );
  }
}

function refusedWithChoices(draft: Draft, code: Refusal['code'], what: string): Refused {
  const choices = allowedEvents(draft.machine, draft).map(quote).join(', ') || 'no events';
  return new Refused(
    code,
    `${quote(draft.event.name)} ${what}. The state ${quote(draft.state)} allows ${choices}.`,
  );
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
