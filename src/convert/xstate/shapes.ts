import { z } from 'zod';
import { quote } from '../../base/text.js';
import { addGap, ChartError, type Part } from '../chart.js';
import type { Json } from './json.js';

// The keys of XState 4 and 5. A key that is not here becomes a gap.

const any = z.unknown();
const text = z.string('must be text');
const flag = z.boolean('must be true or false');
const object = z.looseObject({}, 'must be an object');
const target = z.union([text, z.array(text)], 'must be the name of a state, or a list of names');

/** These do not change what a machine does. */
const remarks = { description: any, meta: any, tags: any };

export const stateShape = z
  .object(
    {
      ...remarks,
      id: text,
      key: any,
      type: z.enum(
        ['atomic', 'compound', 'parallel', 'final', 'history'],
        'must be atomic, compound, parallel, final or history',
      ),
      parallel: flag,
      history: z.union([z.enum(['shallow', 'deep']), flag], 'must be shallow or deep'),
      initial: z.union([text, z.looseObject({ target: text })], 'must be the name of a state').nullable(),
      target: text,
      states: object,
      on: z.union([object, z.array(z.looseObject({ event: text }))], 'must be an object'),
      after: object,
      always: any,
      onDone: any,
      invoke: any,
      entry: any,
      exit: any,
      onEntry: any,
      onExit: any,
    },
    'must be an object',
  )
  .partial();

export const machineShape = stateShape.extend({
  context: any.optional(),
  ...Object.fromEntries(
    [
      '$schema',
      'version',
      'types',
      'tsTypes',
      'schema',
      'schemas',
      'strict',
      'predictableActionArguments',
      'preserveActionOrder',
    ].map((key) => [key, any.optional()]),
  ),
});

export const transitionShape = z
  .object(
    {
      ...remarks,
      event: text,
      target: target.nullable(),
      guard: any,
      cond: any,
      in: any,
      actions: any,
      reenter: flag,
      internal: flag,
    },
    'must be the name of a state, or an object with a "target"',
  )
  .partial();

export const raiseShape = z.strictObject({
  type: z.literal('xstate.raise'),
  event: z.union([text, z.strictObject({ type: text }).transform(({ type }) => type)]),
  delay: z.number().int().positive().optional(),
});

/** Throws if a known key has a value of the wrong kind, and gives the owner a gap for each unknown key. */
export function checked<Shape extends z.ZodObject>(
  shape: Shape,
  json: Json,
  what: string,
  owner: Part,
): z.output<Shape> {
  const result = shape.safeParse(json.value);
  if (!result.success) {
    const {
      path: [key],
      message,
    } = result.error.issues[0] as z.core.$ZodIssue;
    const field = json.fields?.get(String(key));
    throw new ChartError(`${field ? quote(String(key)) : what} ${message}`, (field ?? json).place);
  }
  for (const [key, { place }] of json.fields ?? [])
    if (!Object.hasOwn(shape.shape, key)) addGap(owner, `The key ${quote(key)} is not carried over`, place);
  return result.data;
}
