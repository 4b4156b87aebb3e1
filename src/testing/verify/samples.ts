import { ANY_FIELD, acceptedFields } from '../../core/accepts.js';
import { type Machine, rowsOf, type Snapshot } from '../../core/index.js';
import { sourceOf } from '../../core/template.js';
import { itemsOf, type MachineExamples } from './examples.js';
import { type Hint, hintsIn, SOME_TEXT, textsIn, textsOf, textsOfRow, writtenFields } from './hints.js';
import { combinations, type FieldValues, fieldValues, valuesFor } from './values.js';

/** The data with which one machine is tried: the user's examples, or else what its schemas and its text suggest. */
export class Samples {
  readonly #hints: ReadonlyMap<string, Hint>;
  readonly #fields: ReadonlyMap<string, FieldValues>;
  readonly #payloads = new Map<string, readonly unknown[]>();

  constructor(
    readonly machine: Machine,
    readonly examples: MachineExamples = {},
  ) {
    this.#hints = hintsWithFlags(machine, textsOf(machine), 'data');
    this.#fields = fieldValues(machine.dataSchema, this.#hints);
  }

  get starts(): readonly unknown[] {
    if (this.examples.start) return this.examples.start;
    const { machine } = this;
    const written = writtenFields(machine);
    const choices = new Map<string, readonly unknown[]>();
    // In code a field that no schema lists may well be an action's own. A file says which those are.
    const isCode = textsOf(machine).some((text) => /=>|^\w*\s*\w*\(.*\)\s*\{/.test(text));
    for (const [name, hint] of isCode ? [] : this.#hints)
      if (!written.has(name))
        choices.set(name, hint.isOptional ? [undefined, ...valuesFor(hint)] : valuesFor(hint));
    for (const [name, { values, isRequired }] of this.#fields) {
      const isTested = !written.has(name) && (isCode ? this.#isGuarded(name) : this.#hints.has(name));
      const tried = this.#hints.get(name)?.edges.length || typeof values[0] === 'boolean' ? values : [];
      choices.set(name, isRequired ? values : [undefined, ...(isTested ? tried : [])]);
    }
    return combinations(choices).filter((data) => machine.dataSchema?.safeParse(data).success !== false);
  }

  /** Empty if no data could be made up that its schema takes. */
  payloads(event: string, instance: Snapshot): readonly unknown[] {
    const { events = {} } = this.examples;
    const given = Object.hasOwn(events, event) ? events[event] : undefined;
    if (given) return itemsOf(given, instance);
    if (!this.#payloads.has(event)) this.#payloads.set(event, this.#madeUp(event));
    return this.#payloads.get(event) ?? [];
  }

  /** What a webhook's `save` may store. A constant stays as it is. */
  saved(save: object): object[] {
    const values = Object.entries(save).map(
      ([name, value]) => [name, constantIn(value) ?? this.#valuesOfData(name)] as const,
    );
    return combinations(new Map(values));
  }

  #valuesOfData(name: string): readonly unknown[] {
    const values = this.#fields.get(name)?.values;
    return values?.length ? values : valuesFor(this.#hints.get(name));
  }

  #isGuarded(name: string): boolean {
    return hintsIn(textsIn(rowsOf(this.machine).map(({ guard }) => guard)), 'data').has(name);
  }

  #madeUp(event: string): readonly unknown[] {
    const { machine } = this;
    const { data: schema, accepts } = machine.events.get(event) ?? {};
    const rows = rowsOf(machine).filter((row) => row.event === event);
    const entered = rows.flatMap(({ to }) => to.map((state) => machine.nodes.get(state)?.enter));
    const texts = [...rows.flatMap(textsOfRow), ...textsIn(machine.commands.get(event), entered)];
    const read = hintsWithFlags(machine, texts, 'payload');
    const accepted = acceptedFields(accepts).filter((name) => name !== ANY_FIELD);
    const choices = new Map<string, readonly unknown[]>();
    for (const name of accepted) choices.set(name, this.#valuesOfData(name));
    for (const [name, hint] of read) {
      // It may be stored under its own name, and compared there.
      const values =
        hint.typical[0] === SOME_TEXT && !hint.edges.length ? this.#valuesOfData(name) : valuesFor(hint);
      choices.set(name, hint.isOptional ? [undefined, ...values] : values);
    }
    for (const [name, { values, isRequired }] of fieldValues(schema, new Map([...this.#hints, ...read]))) {
      // A typed `accepts` has a schema in which every field is optional, though a caller means to send it.
      const isMeant = isRequired || (accepted.includes(name) && !read.get(name)?.isOptional);
      choices.set(
        name,
        isMeant ? values : [undefined, ...(read.has(name) || accepted.includes(name) ? values : [])],
      );
    }
    if (!schema && choices.size === 0) return [undefined];
    return combinations(choices).filter((data) => schema?.safeParse(data).success !== false);
  }
}

/** Its one value, if it does not depend on the answer. */
function constantIn(template: unknown): unknown[] | undefined {
  if (typeof template !== 'function') return [template];
  return /^(true|false|null|-?[\d.]+|'[^']*'|"[^"]*")$/.test(sourceOf(template) ?? '')
    ? [template({}, {})]
    : undefined;
}

/** A guard that is nothing but a field shows that field to be true or false. */
function hintsWithFlags(
  machine: Machine,
  texts: readonly string[],
  variable: 'data' | 'payload',
): Map<string, Hint> {
  const guards = rowsOf(machine).map(({ guard }) => sourceOf(guard));
  return hintsIn(
    texts.map((text) => (guards.includes(text) ? `${text} && true` : text)),
    variable,
  );
}
