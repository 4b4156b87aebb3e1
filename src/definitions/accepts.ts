import { quote } from '../base/text.js';
import { ANY_FIELD, acceptedFields } from '../core/accepts.js';
import { isSameData } from '../core/data-schema.js';
import type { Step, UntakenAnswer } from '../core/index.js';
import { listOf } from '../core/statements.js';
import { bare, type MachineFile } from './fields.js';

// How an event's data gets into an instance of a machine file.

type Table = Pick<MachineFile, 'events' | 'transitions' | 'secrets'>;

interface PayloadReads {
  readonly byGuard: ReadonlySet<string>;
  readonly bySet: ReadonlySet<string>;
}

/** The fields that a caller may change with this event. */
export function acceptedBy({ events = {} }: Table, event: string): readonly string[] {
  return acceptedFields(Object.hasOwn(events, event) ? events[event]?.accepts : undefined);
}

/** Learns which fields a machine's expressions name, and so which of them a caller may not supply. */
export class FieldRules {
  /** The fields of any event that an `enter` or `exit` reads. */
  readonly readByStates = new Set<string>();
  readonly #written = new Set<string>();
  readonly #readByRows = new Map<string, PayloadReads[]>();

  constructor(
    private readonly table: Table,
    private readonly readFromData: ReadonlyMap<string, unknown>,
  ) {}

  noteWritten(assignments: object = {}): void {
    for (const field of Object.keys(assignments)) this.#written.add(field);
  }

  noteRead(event: string, reads: PayloadReads): void {
    if (reads.byGuard.size + reads.bySet.size > 0)
      this.#readByRows.set(event, [...(this.#readByRows.get(event) ?? []), reads]);
  }

  /** Hooks and other instances may change any field. */
  readonly merge = (step: Step): void => {
    const { payload, event, data } = step;
    if (typeof payload !== 'object' || payload === null) return;
    const accepted = acceptedBy(this.table, event.name);
    const isAccepted = (field: string): boolean => accepted.includes(field) || accepted.includes(ANY_FIELD);
    const fields = Object.entries(payload).filter(
      ([field]) => isAccepted(field) || !event.external || !this.isArgument(event.name, field),
    );
    if (event.external)
      this.refuseNearMisses(
        step,
        Object.keys(payload).filter(
          (field) => !Object.hasOwn(data, field) && !this.isArgument(event.name, field),
        ),
        accepted,
      );
    const stored = (field: string): unknown => (Object.hasOwn(data, field) ? Reflect.get(data, field) : null);
    const changed = fields.filter(
      ([field, value]) => event.external && !isAccepted(field) && !isSameData(stored(field), value),
    );
    const refuse = (what: string, isRefused: (field: string) => boolean): void => {
      const names = changed.flatMap(([field]) => (isRefused(field) ? quote(field) : [])).join(', ');
      if (names)
        step.refuse(
          `${quote(event.name)} ${what.replace('%', () => names)}. The machine can allow that with "accepts".`,
        );
    };
    refuse('may add fields, but may not change %', (field) => stored(field) !== null);
    refuse('may not set %, on which the machine relies', (field) => this.isNamed(field));
    step.update(Object.fromEntries(fields));
  };

  /** A stray `duedate` would leave `dueDate` as it is, and a stray `Card` would not be encrypted. */
  refuseNearMisses(step: Step, given: readonly string[], accepted: readonly string[] = []): void {
    const known = [...accepted, ...listOf(this.table.secrets), ...this.#written, ...this.readFromData.keys()];
    for (const field of given.filter((each) => !known.includes(each))) {
      const meant = known.find((each) => bare(each) === bare(field));
      if (meant) step.refuse(`The machine has no field ${quote(field)}; did you mean ${quote(meant)}?`, 400);
    }
  }

  /** The fields that a `set` or a `save` writes. */
  get written(): ReadonlySet<string> {
    return this.#written;
  }

  private isNamed(field: string): boolean {
    return this.#written.has(field) || this.readFromData.has(field) || this.readFromData.has(ANY_FIELD);
  }

  /** A field that a `set` reads goes where that puts it. One that a guard compares with the data stays out of it. */
  private isArgument(event: string, field: string): boolean {
    const reads = this.#readByRows.get(event) ?? [];
    return (
      this.readByStates.has(field) ||
      reads.some(
        ({ bySet, byGuard }) =>
          bySet.has(field) || bySet.has(ANY_FIELD) || (byGuard.has(field) && this.isNamed(field)),
      )
    );
  }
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
