import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { decrypt, encrypt } from '../base/cipher.js';
import { MASK, maskSealed, type Secrets } from '../base/secrets.js';
import type { Effect, Machine } from '../core/index.js';
import { isPlainObject } from '../core/shape.js';
import type { HistoryRow } from '../store/store.js';
import { fitDetails } from './fit-details.js';
import type { Instance } from './instance.js';

// What a history row says of the data. It shows nothing that the instance's own view would hide, and is encrypted
// with the instance's key, which goes when the instance does.

export const detailsSchema = z.object({
  data: z.unknown().optional().describe("The event's data."),
  answer: z.unknown().optional().describe("In place of `data`, if a hook's answer sent the event."),
  changes: z
    .array(z.object({ field: z.string(), from: z.unknown().optional(), to: z.unknown().optional() }))
    .optional()
    .describe("The fields of the instance's data that changed, by their paths."),
  isCut: z.boolean().optional().describe('Some of it was shortened or left out, to fit in 4 KB.'),
});
export type Details = z.output<typeof detailsSchema>;
type FieldChange = NonNullable<Details['changes']>[number];

export interface StoredStep {
  readonly machine: Machine;
  readonly records: readonly Extract<Effect, { kind: 'record' }>[];
  /** The data as JSON, before and after. There is none before a creation. */
  readonly before: string | undefined;
  readonly data: string;
  /** The data as the step left it, perhaps with plain text in a secret field. */
  readonly unsealed: unknown;
  readonly instance: Instance;
  readonly secrets: Pick<Secrets, 'sealFields'>;
}

/** The stored details of each of a step's rows. */
export function packDetails(step: StoredStep): (string | undefined)[] {
  const { machine, records, before, data, instance } = step;
  const isPlain = before === data && records.every(({ payload }) => payload === undefined);
  if (isPlain || records.length === 0 || machine.options.unlisted) return [];
  const key = Buffer.from(instance.answerKey as string, 'base64url');
  try {
    return detailsOf(step).map((details) => {
      const json = JSON.stringify(details);
      return json === '{}' ? undefined : encrypt(key, fitDetails(maskSealed(json)));
    });
  } catch {
    // A `present` that fails shows no data, and that is the instance's problem already.
    return [];
  }
}

/** Undefined if the row has none, or they have been erased. */
export function unpackDetails(
  { details }: Pick<HistoryRow, 'details'>,
  { answerKey }: Pick<Instance, 'answerKey'>,
): Details | undefined {
  const json = details && answerKey && decrypt(Buffer.from(answerKey, 'base64url'), details);
  return json ? detailsSchema.parse(JSON.parse(json)) : undefined;
}

function detailsOf({ machine, records, before, unsealed, instance, secrets }: StoredStep): Details[] {
  const { present, secrets: fields = [] } = machine.options;
  const shown = (data: unknown): unknown => (present ? present(data as object) : data);
  const atEnd = shown(instance.data);
  // An action has made a secret of plain text, which may be anywhere in an event's data.
  const madeSecret = fields.some((field) => Object(unsealed)[field] !== Object(instance.data)[field]);
  let previous = before === undefined ? undefined : shown(secrets.sealFields(JSON.parse(before), fields));
  return records.map(({ change, payload, data }, index) => {
    const isFinal = index === records.length - 1 || data === unsealed;
    const current = isFinal ? atEnd : data === undefined ? previous : shown(secrets.sealFields(data, fields));
    const changes = current === undefined ? [] : differences(previous ?? {}, current, '');
    previous = current;
    const isShown = (field: string, value: unknown): boolean =>
      !madeSecret &&
      !fields.includes(field) &&
      (!present || isDeepStrictEqual(Object(current)[field], value));
    const visible = isPlainObject(payload)
      ? masked(payload, isShown)
      : present || madeSecret
        ? undefined
        : payload;
    return {
      [change.by.startsWith('hook:') ? 'answer' : 'data']: visible,
      changes: changes.length > 0 ? changes : undefined,
    };
  });
}

function masked(payload: object, isShown: (field: string, value: unknown) => boolean): object | undefined {
  const entries = Object.entries(payload).filter(([, value]) => value !== undefined);
  if (entries.length === 0) return undefined;
  return Object.fromEntries(entries.map(([field, value]) => [field, isShown(field, value) ? value : MASK]));
}

function differences(from: unknown, to: unknown, field: string): FieldChange[] {
  if (from === to) return [];
  if (!isPlainObject(from) || !isPlainObject(to))
    return JSON.stringify(from) === JSON.stringify(to) ? [] : [{ field, from, to }];
  const [old, now] = [new Map(Object.entries(from)), new Map(Object.entries(to))];
  return [...new Set([...old.keys(), ...now.keys()])].flatMap((name) =>
    differences(old.get(name), now.get(name), field ? `${field}.${name}` : name),
  );
}
