import { quote } from '../base/text.js';
import { isSameData } from '../core/data-schema.js';
import type { Step, UntakenAnswer } from '../core/index.js';
import { listOf } from '../core/table.js';
import type { MachineFile } from './fields.js';

// How data gets into an instance of a machine file, which has no actions of its own.

export const ANY_FIELD = '*';

type Table = Pick<MachineFile, 'events' | 'transitions'>;

/** The fields that a caller may change with this event. */
export function acceptedBy({ events = {} }: Table, event: string): readonly string[] {
  return listOf((Object.hasOwn(events, event) && events[event]?.accepts) || []);
}

/** The action of every row. Hooks and other instances may change any field. */
export function mergeEventData(table: Table, step: Step): void {
  const { payload, event, data } = step;
  if (typeof payload !== 'object' || payload === null) return;
  const accepted = acceptedBy(table, event.name);
  if (event.external && !accepted.includes(ANY_FIELD)) {
    const isChanged = ([field, value]: [string, unknown]): boolean =>
      Object.hasOwn(data, field) &&
      Reflect.get(data, field) !== null &&
      !isSameData(Reflect.get(data, field), value);
    const refused = Object.entries(payload).filter(
      (entry) => !accepted.includes(entry[0]) && isChanged(entry),
    );
    const names = refused.map(([field]) => quote(field)).join(', ');
    if (names)
      step.refuse(
        `${quote(event.name)} may add fields, but may not change ${names}. The machine can allow that with "accepts".`,
      );
  }
  step.update(payload);
}

export function mergeAnswerData(step: Step<unknown, UntakenAnswer>): void {
  const { data } = step.payload;
  if (typeof data === 'object' && data !== null) step.update(data);
}

/** The events that callers may send. */
function publicEvents({ events = {}, transitions }: Table): string[] {
  return [...new Set(transitions.flatMap(({ event }) => listOf(event)))].filter(
    (name) => !events[name]?.internal,
  );
}

/** What a definition meant before there was `accepts`. */
export function acceptingAnyField<Definition extends Table>(table: Definition): Definition {
  const opened = publicEvents(table).map((name) => [name, { ...table.events?.[name], accepts: ANY_FIELD }]);
  return { ...table, events: { ...table.events, ...Object.fromEntries(opened) } };
}

/** The events that could change any field, and now say nothing of it. */
export function tightenedEvents(before: Table, after: Table): string[] {
  return publicEvents(after).filter(
    (name) => acceptedBy(before, name).includes(ANY_FIELD) && after.events?.[name]?.accepts === undefined,
  );
}
