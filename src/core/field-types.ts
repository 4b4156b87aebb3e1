import { z } from 'zod';
import { DURATION_HINT } from '../base/duration.js';
import { quote } from '../base/text.js';

/**
 * What a field of a definition may hold, in code and in a file. A side that is undefined lacks the field.
 * A file gives every scalar as text, so its schemas also convert flags and numbers, and trim names.
 */
export interface Field<
  Code extends z.ZodType | undefined = z.ZodType | undefined,
  File extends z.ZodType | undefined = z.ZodType | undefined,
> {
  readonly code: Code;
  readonly file: File;
}

/** A field that both code and files have. Only files keep their parsed value, so only its type is tracked. */
type Shared<File extends z.ZodType = z.ZodType> = Field<z.ZodType, File>;

type ErrorOption = { error(issue: { input?: unknown }): string };

export const expected = (what: string): ErrorOption => ({
  error: ({ input }) => (input === undefined ? `is missing: give ${what}` : `must be ${what}`),
});

export function text(what = 'text'): Shared<z.ZodString> {
  const schema = z.string(expected(what));
  return { code: schema, file: schema.trim() };
}

export const name = text('a name');

const oneOrMany = (one: z.ZodString): z.ZodUnion<readonly [z.ZodString, z.ZodArray<z.ZodString>]> =>
  z.union([one, z.array(one)], expected('a name or a list of names'));
export const names = { code: oneOrMany(z.string()), file: oneOrMany(name.file) };

export const duration = {
  code: z.union([z.string(), z.number()], expected(DURATION_HINT)),
  file: text(DURATION_HINT).file,
};

const boolean = z.boolean(expected('true or false'));
export const flag = {
  code: boolean,
  file: z.preprocess(
    (value) => (typeof value === 'string' ? (z.stringbool().safeParse(value.trim()).data ?? value) : value),
    boolean,
  ),
};

export const count = {
  code: z.union([z.number(), z.literal(Infinity)], expected('a number')),
  file: z.preprocess(
    (value) => (typeof value === 'string' ? Number(value) : value),
    z.int(expected('a whole number')),
  ),
};

export const zodSchema = {
  code: z.custom((value) => Object(value).safeParse, expected('a zod schema')),
  file: undefined,
};

export const callback = {
  code: z.custom((value) => typeof value === 'function', expected('a function')),
  file: undefined,
};

/** A step does not wait, so whatever came after an `await` would be lost. */
export const syncCallback = {
  code: callback.code.refine(
    (value) => Object(value)[Symbol.toStringTag] !== 'AsyncFunction',
    'must not be async: do I/O in a hook',
  ),
  file: undefined,
};

/** In code a function, and in a file the text of an expression. */
export const expression = { code: syncCallback.code, file: text('an expression').file };

/** Any JSON. In code its parts may be functions, and in a file each piece of text is an expression. */
export const template = { code: z.any(), file: z.any() };

/** One of some words. A file may have them in any letter case, or one of the `synonyms`. */
export function oneOf<const Word extends string>(
  words: readonly Word[],
  synonyms: Readonly<Record<string, Word>> = {},
): Shared<z.ZodType<Word>> {
  const code = z.enum(words, expected(`one of ${words.join(', ')}`));
  const spelt = new Map<unknown, Word>([
    ...words.map((word) => [word.toLowerCase(), word] as const),
    ...Object.entries(synonyms),
  ]);
  return {
    code,
    file: z.preprocess((value) => spelt.get(String(value).trim().toLowerCase()) ?? value, code),
  };
}

/** A file may have it, and the checker leaves it out of the result. */
export const ignored = { code: undefined, file: z.unknown() };

export function onlyInCode({ code }: Field): Field<z.ZodType | undefined, undefined> {
  return { code, file: undefined };
}

export function onlyInFiles<File extends z.ZodType>({ file }: Shared<File>): Field<undefined, File> {
  return { code: undefined, file };
}

type Optional<Schema> = Schema extends z.ZodType ? z.ZodOptional<Schema> : undefined;

/** The description is for the OpenAPI document. */
export function optional<Given extends Field>(
  { code, file }: Given,
  description?: string,
): Field<Optional<Given['code']>, Optional<Given['file']>> {
  const inFile = description === undefined ? file?.optional() : file?.optional().describe(description);
  return { code: code?.optional() as Optional<Given['code']>, file: inFile as Optional<Given['file']> };
}

/** In a file a name may have nothing after it, as in `failed:`, which counts as no fields. */
export function mayBeEmpty<File extends z.ZodType>({
  code,
  file,
}: Shared<File>): Shared<z.ZodNullable<File>> {
  return { code, file: file.nullable() };
}

type ListOf<Schema> = Schema extends z.ZodType ? z.ZodArray<Schema> : undefined;

export function list<Item extends Field>(
  { code, file }: Item,
  what = 'a list',
): Field<ListOf<Item['code']>, ListOf<Item['file']>> {
  return {
    code: (code && z.array(code, expected(what))) as ListOf<Item['code']>,
    file: (file && z.array(file, expected(what))) as ListOf<Item['file']>,
  };
}

type ByName<Schema> = Schema extends z.ZodType ? z.ZodRecord<z.ZodString, Schema> : undefined;

/** An object whose keys are the user's own names. */
export function byName<Item extends Field>(
  { code, file }: Item,
  noun: string,
): Field<ByName<Item['code']>, ByName<Item['file']>> {
  const error = expectedObject(`an object with each ${noun} by name`);
  return {
    code: (code && z.record(z.string(), code, error)) as ByName<Item['code']>,
    file: (file && z.record(z.string(), file, error)) as ByName<Item['file']>,
  };
}

type FileShape<Fields extends Record<string, Field>> = {
  [Key in keyof Fields as Fields[Key]['file'] extends z.ZodType ? Key : never]: NonNullable<
    Fields[Key]['file']
  >;
};

/** An object with these fields and no others. Its messages give the example, or else the required fields. */
export function object<Fields extends Record<string, Field>>(
  fields: Fields,
  example?: string,
): Shared<z.ZodObject<FileShape<Fields>, z.core.$strict>> {
  const schemaFor = (side: keyof Field): z.ZodType => {
    const present = Object.entries(fields).flatMap(([key, { [side]: schema }]) =>
      schema ? [[key, schema] as const] : [],
    );
    const required = present.filter(([, schema]) => !(schema instanceof z.ZodOptional));
    const needs = required.length > 0 ? ` with ${required.map(([key]) => quote(key)).join(', ')}` : '';
    const what = `an object${example ? ` such as ${example}` : needs}`;
    return z.strictObject(Object.fromEntries(present), expectedObject(what));
  };
  return {
    code: schemaFor('code'),
    file: schemaFor('file') as z.ZodObject<FileShape<Fields>, z.core.$strict>,
  };
}

function expectedObject(what: string): ErrorOption {
  return {
    error: (issue) => expected(what).error(issue) + (Array.isArray(issue.input) ? ', not a list' : ''),
  };
}
