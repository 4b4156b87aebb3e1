import { z } from 'zod';
import { listText, quote } from '../../../kit/index.js';
import { parseAppId } from '../ids.js';
import { MAX_COMMAND_LENGTH, MAX_NODE_MEMORY_MB, MAX_NODE_VCORES, MAX_RESOURCES } from '../limits.js';

// Pieces of request schemas.

/** Hadoop's clients often send numbers as text. */
export const whole = (min: number, max: number): z.ZodType<number> =>
  z.preprocess(
    (value) => (typeof value === 'string' && /^\s*-?\d+\s*$/.test(value) ? Number(value) : value),
    z.number().int().min(min).max(max),
  );

export const oneOf = <const Name extends string>(names: readonly Name[]): z.ZodType<Name, string> =>
  z.string().trim().toUpperCase().pipe(z.enum(names));
export const someOf = <const Name extends string>(names: readonly Name[]): z.ZodType<Name[], string> =>
  listText.pipe(z.array(oneOf(names)));

/** JSON's null means the same as leaving a field out. */
export function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(entries.map(([name, field]) => [name, withoutNulls(field)]));
}

export const oneOrMany = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z.preprocess((value) => (value === undefined ? [] : [value].flat()), z.array(item));

const text = (longest: number): z.ZodString =>
  z
    .string()
    .max(longest)
    .regex(/^[^\0]*$/, 'must not hold a NUL character');

export const label = text(200).trim();
export const tags = oneOrMany(label.toLowerCase()).refine((all) => all.length <= 10, 'must be at most 10');

/** A shell takes the CR of a script saved on Windows as part of the command. */
export const command = text(MAX_COMMAND_LENGTH)
  .overwrite((script) => script.replaceAll('\r\n', '\n'))
  .trim()
  .min(1, 'must not be empty');

export const path = text(1024).trim().startsWith('/', 'must be an absolute path, the same on every worker');

export const applicationId = z.string().transform((given, context) => {
  const id = parseAppId(given);
  if (!id) context.addIssue('must be an id from new-application, such as application_1700000000000_0001');
  return id ?? z.NEVER;
});

export const size = z
  .object({ memory: whole(1, MAX_NODE_MEMORY_MB).default(512), vCores: whole(1, MAX_NODE_VCORES).default(1) })
  .prefault({});

/** The shell that runs every command would drop any other name. */
export const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w{0,199}$/, 'must be the name of a variable, in letters, digits and underscores');
export const propertyName = z
  .string()
  .regex(/^[A-Za-z_][\w.-]{0,199}$/, 'must be the name of a setting, such as mapreduce.job.reduces');
export const variableValue = z.preprocess(
  (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
  text(32_768),
);

export const resourceName = z
  .string()
  .trim()
  .regex(/^(?!\.\.?$)[^/\p{Cc}]{1,100}$/u, 'must be a file name of up to 100 characters, without a slash');

const SCHEMES = ['http:', 'https:', 'file:', 'data:'];

export const resourceUrl = z
  .string()
  .trim()
  .refine((url) => URL.canParse(url) && SCHEMES.includes(new URL(url).protocol), {
    error: 'must be an http, https, file or data URL',
  });

export function checkResources(resources: readonly { name: string }[], context: z.RefinementCtx): void {
  const names = resources.map(({ name }) => name);
  const twin = names.slice(0, MAX_RESOURCES).find((name, at) => names.indexOf(name) < at);
  if (names.length > MAX_RESOURCES) context.addIssue(`must be at most ${MAX_RESOURCES}`);
  else if (twin !== undefined)
    context.addIssue(`must each have a different name, and two are ${quote(twin)}`);
}
