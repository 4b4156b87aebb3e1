import { z } from 'zod';
import { faultsOf, formatFault } from '../../base/faults.js';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import type { Machine, Snapshot } from '../../core/index.js';
import { suggestion } from '../../core/suggest.js';
import { sendsEnvelope } from '../../definitions/webhooks/request.js';
import { planOf } from '../../definitions/webhooks/webhook.js';

/** In code, a list may depend on the instance. */
// biome-ignore lint/suspicious/noExplicitAny: the caller knows its own machine's data
export type Listed<Item> = readonly Item[] | ((instance: Snapshot<string, any>) => readonly Item[]);

export interface ExampleAnswer {
  readonly event?: string;
  readonly data?: unknown;
}

/** What only a machine's user knows. Each list takes the place of what `verify` would make up. */
export interface MachineExamples {
  /** The machines that have one are started together. Any other is started alone. */
  readonly id?: string;
  /** Starting data. An empty list leaves the machine to be started by another. */
  readonly start?: readonly unknown[];
  /** The data of events. An internal event that is named here is sent too, wherever it is allowed. */
  readonly events?: Readonly<Record<string, Listed<unknown>>>;
  /** By hook, how it can succeed. */
  readonly answers?: Readonly<Record<string, Listed<ExampleAnswer>>>;
  /** Events from a sender that is not among the machines. Each arrives once, in any state, and needs a row there. */
  readonly late?: readonly string[];
}

/** By machine. */
export type Examples = Readonly<Record<string, MachineExamples>>;

const listed = (item: z.ZodType): z.ZodType =>
  z.union([z.array(item), z.custom((value) => typeof value === 'function')], 'must be a list of examples');

const examplesSchema = z.record(
  z.string(),
  z.strictObject({
    id: z.string().optional(),
    start: z.array(z.unknown(), 'must be a list of examples').optional(),
    events: z.record(z.string(), listed(z.unknown())).optional(),
    answers: z
      .record(
        z.string(),
        listed(z.strictObject({ event: z.string().optional(), data: z.unknown().optional() })),
      )
      .optional(),
    late: z.array(z.string()).optional(),
  }),
);

export const cannotVerify = (why: string): Problem =>
  new Problem(400, 'invalid', why.replace(/(?<![.?])$/, '.'));

export function itemsOf<Item>(items: Listed<Item>, instance: Snapshot): readonly Item[] {
  return typeof items === 'function' ? items(instance) : items;
}

/** A misspelt name would leave its examples untried without a word, so it is refused. */
export function checkExamples(given: unknown, machines: ReadonlyMap<string, Machine>): Examples {
  if (Array.isArray(Object(given).transitions))
    throw cannotVerify('What was given as the examples is a machine');
  const { error } = examplesSchema.safeParse(given);
  if (error) throw cannotVerify(`The examples are not valid: ${faultsOf(error).map(formatFault).join('; ')}`);
  const examples = given as Examples;
  for (const [name, { events = {}, answers = {}, late = [] }] of Object.entries(examples)) {
    requireKnown([name], machines, 'one of the machines');
    const machine = machines.get(name) as Machine;
    requireKnown([...Object.keys(events), ...late], machine.events, `an event of ${name}`);
    requireKnown(Object.keys(answers), machine.hooks, `a hook of ${name}`);
    for (const [hook, listed] of Object.entries(answers)) checkAnswers(machine, hook, listed);
  }
  return examples;
}

/** Of another API's answer only what the hook saves is kept, so any other field is a slip. */
function checkAnswers(machine: Machine, hook: string, answers: Listed<ExampleAnswer>): void {
  if (typeof answers === 'function') return;
  if (answers.length === 0) throw cannotVerify(`The examples give the hook ${quote(hook)} no answer`);
  const plan = planOf(machine.hooks.get(hook)?.run);
  if (!plan || sendsEnvelope(plan)) return;
  const fields = answers.flatMap(({ data }) => Object.keys(Object(data)));
  requireKnown(fields, new Map(Object.entries(plan.save ?? {})), `a field that ${quote(hook)} saves`);
}

function requireKnown(names: readonly string[], known: ReadonlyMap<string, unknown>, what: string): void {
  const stray = names.find((name) => !known.has(name));
  if (stray !== undefined)
    throw cannotVerify(
      `The examples name ${quote(stray)}, which is not ${what}${suggestion(stray, [...known.keys()])}`,
    );
}
