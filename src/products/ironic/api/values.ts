import { z } from 'zod';
import { faultsOf, formatFault } from '../../../kit/index.js';

export type Json = Record<string, unknown>;

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const UUID_PARTS = /^([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})$/i;
const NAME = /^[\w.~-]{1,255}$/;

export const isUuid = (text: string): boolean => UUID.test(text);
export const isName = (text: string): boolean => NAME.test(text);

export function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Any JSON value as text. `String` would throw on an object with a key named toString. */
export function stringify(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value ?? undefined) ?? '');
}

export const text = z.string({ error: ({ input }) => (input == null ? 'is required' : 'must be text') });

export const uuid = text
  .trim()
  .regex(UUID_PARTS, 'must be a UUID')
  .transform((value) => value.toLowerCase().replace(UUID_PARTS, '$1-$2-$3-$4-$5'));

export const name = text
  .regex(NAME, 'must be 1 to 255 letters, digits and . _ - ~')
  .refine((value) => !UUID_PARTS.test(value), 'must not look like a UUID')
  .refine((value) => !/^\.\.?$/.test(value), 'must not be . or .., which no URL can hold');

/** As Ironic, this takes the words that shells and playbooks use for true and false. */
export const flag = z.unknown().transform((value, context) => {
  const word = typeof value === 'object' ? '' : String(value).trim();
  if (/^(1|t|true|on|y|yes)$/i.test(word)) return true;
  if (/^(0|f|false|off|n|no)$/i.test(word)) return false;
  context.addIssue(value === undefined ? 'is required' : 'must be true or false');
  return z.NEVER;
});

/** Command lines send numbers as text. */
export const wholeNumber = (least: number): z.ZodType<number> =>
  z.preprocess(
    (value) => (typeof value === 'string' && /^\s*-?\d+\s*$/.test(value) ? Number(value) : value),
    z.int('must be a whole number').min(least, `must be at least ${least}`),
  );

/** With colons, in lower case. Undefined if it is no MAC address. */
export function normalMac(value: string): string | undefined {
  const trimmed = value.trim().toLowerCase();
  const spelling = /^([0-9a-f]{2}([:-][0-9a-f]{2}){5}|[0-9a-f]{4}(\.?[0-9a-f]{4}){2})$/;
  return spelling.test(trimmed) ? trimmed.match(/[0-9a-f]{2}/g)?.join(':') : undefined;
}

export const mac = text.transform((value, context) => {
  const address = normalMac(value);
  if (address === undefined) context.addIssue('must be a MAC address, such as 52:54:00:12:34:56');
  return address ?? z.NEVER;
});

/** Standard traits are checked by their namespace, so that those newer than this release are accepted. */
export const trait = text
  .max(255)
  .regex(
    /^(CUSTOM|HW|COMPUTE|STORAGE|MISC|OWNER)_[A-Z0-9_]+$/,
    'must be a standard trait, or CUSTOM_ followed by capitals, digits and _',
  );

export const object = z.custom<Json>(isObject, 'must be an object');

/** Absent and null both mean the default, as in Ironic. */
export function orDefault<Schema extends z.ZodType, const Fallback>(
  schema: Schema,
  fallback: Fallback,
): z.ZodType<z.output<Schema> | Fallback> {
  return schema.nullish().transform((value) => value ?? structuredClone(fallback)) as z.ZodType<
    z.output<Schema> | Fallback
  >;
}

export function orNull<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | null> {
  return orDefault(schema, null);
}

export const dictionary: z.ZodType<Json> = orDefault(object, {});

export const commaList = z.string().transform((value) => [
  ...new Set(
    value
      .split(',')
      .map((entry) => entry.trim())
      .filter((entry) => entry !== ''),
  ),
]);

export function describeFaults(error: z.ZodError): string {
  return faultsOf(error).map(formatFault).join('; ');
}
