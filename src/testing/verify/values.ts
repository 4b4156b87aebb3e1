import { z } from 'zod';
import { type Hint, LARGE, SOME_TEXT, SOME_TIME } from './hints.js';

// Makes up a few values that fit a schema.

type JsonSchema = z.core.JSONSchema.JSONSchema;
/** By field. `undefined` among its values leaves the field out. */
export type Choices = ReadonlyMap<string, readonly unknown[]>;

const MOST_COMBINATIONS = 32;
const DEEPEST = 6;

const FORMATS = new Map<unknown, string>([
  ['date-time', SOME_TIME],
  ['date', SOME_TIME.slice(0, 10)],
  ['email', 'someone@example.com'],
  ['uri', 'https://example.com/'],
  ['uuid', '00000000-0000-4000-8000-000000000000'],
]);

/** Every combination. Where those are too many, each value once, beside the first of the other fields. */
export function combinations(choices: Choices): object[] {
  const fields = [...choices].filter(([, values]) => values.length > 0);
  const withValue = (sample: object, name: string, value: unknown): object =>
    Object.fromEntries(Object.entries({ ...sample, [name]: value }).filter(([, each]) => each !== undefined));
  if (fields.reduce((total, [, values]) => total * values.length, 1) <= MOST_COMBINATIONS)
    return fields.reduce<object[]>(
      (samples, [name, values]) =>
        samples.flatMap((sample) => values.map((value) => withValue(sample, name, value))),
      [{}],
    );
  const first = fields.reduce<object>((sample, [name, [value]]) => withValue(sample, name, value), {});
  return [
    first,
    ...fields.flatMap(([name, values]) => values.slice(1).map((value) => withValue(first, name, value))),
  ];
}

export function valuesFor(hint: Hint | undefined): readonly unknown[] {
  return hint?.edges.length ? hint.edges : (hint?.typical ?? [SOME_TEXT]);
}

/** By field of an object's schema, the values that it takes. */
export function fieldValues(
  schema: z.ZodType | undefined,
  hints: ReadonlyMap<string, Hint>,
): Map<string, FieldValues> {
  if (!schema) return new Map();
  const { properties = {}, required = [] } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  const shape: Record<string, z.ZodType> = Object(schema).shape ?? {};
  return new Map(
    Object.entries(properties).map(([name, property]) => {
      const hint = hints.get(name);
      const candidates = [...(hint?.edges ?? []), ...valuesOf(Object(property), hint, 0), SOME_TIME];
      const fitting = candidates.filter((value) => shape[name]?.safeParse(value).success !== false);
      // The time is a last resort, for text that a refinement holds to that.
      const values = [
        ...new Set(fitting.length > 1 && fitting.at(-1) === SOME_TIME ? fitting.slice(0, -1) : fitting),
      ];
      return [name, { values, isRequired: required.includes(name) }];
    }),
  );
}

export interface FieldValues {
  readonly values: readonly unknown[];
  readonly isRequired: boolean;
}

function valuesOf(schema: JsonSchema, hint: Hint | undefined, depth: number): readonly unknown[] {
  const inner = (part: unknown): readonly unknown[] =>
    depth < DEEPEST ? valuesOf(Object(part), undefined, depth + 1) : [];
  const alternatives = schema.anyOf ?? schema.oneOf;
  if (alternatives) return alternatives.flatMap(inner);
  if (schema.enum) return schema.enum;
  if (schema.const !== undefined) return [schema.const];
  switch (schema.type) {
    case 'null':
      return [null];
    case 'boolean':
      return [true, false];
    case 'number':
    case 'integer': {
      const least =
        typeof schema.exclusiveMinimum === 'number' ? schema.exclusiveMinimum + 1 : schema.minimum;
      return [1, LARGE].map((number) => Math.min(Math.max(least ?? 1, number), schema.maximum ?? Infinity));
    }
    case 'string':
      return [
        FORMATS.get(schema.format) ?? SOME_TEXT.padEnd(schema.minLength ?? 0, 'x').slice(0, schema.maxLength),
      ];
    case 'array':
      return [Array(schema.minItems || 1).fill(inner(schema.items)[0]), ...(schema.minItems ? [] : [[]])];
    case 'object':
      return combinations(new Map(schema.required?.map((name) => [name, inner(schema.properties?.[name])])));
    default:
      return hint?.edges.length ? [] : valuesFor(hint);
  }
}
