import { z } from 'zod';
import { type Fault, faultsOf } from '../base/faults.js';
import { quote } from '../base/text.js';

// What the compiler would say of a definition. Modules are run without it, and JavaScript never meets it.

const expected = (what: string): { error(issue: { input?: unknown }): string } => ({
  error: ({ input }) => (input === undefined ? `is missing: give ${what}` : `must be ${what}`),
});

const text = z.string(expected('text'));
const flag = z.boolean(expected('true or false'));
const number = z.number(expected('a number'));
const names = z.union([text, z.array(text)], expected('a name or a list of names'));
const duration = z.union([text, number], expected('a duration, such as "30m"'));
const schema = z.custom((value) => Object(value).safeParse, expected('a zod schema'));
const callback = z.custom((value) => typeof value === 'function', expected('a function'));
/** A step does not wait, so whatever came after an `await` would be lost. */
const pure = callback.refine(
  (value) => Object(value)[Symbol.toStringTag] !== 'AsyncFunction',
  'must not be async: do I/O in a hook',
);

const list = (item: z.ZodType): z.ZodType => z.array(item, expected('a list'));
const byName = (item: z.ZodType): z.ZodType => z.record(z.string(), item, expected('an object, by name'));

function fields(required: z.ZodRawShape, optional: z.ZodRawShape): z.ZodType {
  const needs = Object.keys(required).map(quote).join(', ');
  const shape = { ...z.object(optional).partial().shape, ...required };
  return z.strictObject(shape, expected(needs ? `an object with ${needs}` : 'an object'));
}

const state = fields(
  {},
  {
    stable: flag,
    terminal: flag,
    target: text,
    timeout: fields({ after: duration, event: text }, { override: pure }),
    enter: pure,
    exit: pure,
    react: z.preprocess((value) => (typeof value === 'string' ? (): string => value : value), pure),
    hook: text,
  },
);

const transition = fields(
  { from: names, event: names, to: names },
  { guard: pure, action: pure, hook: text, replace: flag },
);

const retry = fields(
  {},
  { attempts: z.union([number, z.literal(Infinity)]), delay: duration, maxDelay: duration },
);

const hook = z.preprocess(
  (value) => (typeof value === 'function' ? { run: value } : value),
  fields({ run: callback }, { retry, timeout: duration, onFailure: text }),
);

const definition = fields(
  { name: text, initial: text, states: byName(state), transitions: list(transition) },
  {
    version: number,
    description: text,
    data: schema,
    events: byName(fields({}, { data: schema, internal: flag, secrets: list(text), sealNested: pure })),
    commands: byName(pure),
    hooks: byName(hook),
    onCreate: pure,
    onDelete: pure,
    secrets: list(text),
    labels: pure,
    unique: pure,
    present: pure,
    managedBy: text,
    unlisted: flag,
    watchers: list(callback),
  },
);

export function shapeFaults(given: unknown): Fault[] {
  const issues = definition
    .safeParse(given)
    .error?.issues.flatMap(({ path, ...issue }) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => ({ path: [...path, key], message: `${quote(key)} is not a field here` }))
        : { path, message: issue.message },
    );
  return faultsOf({ issues: issues ?? [] });
}
