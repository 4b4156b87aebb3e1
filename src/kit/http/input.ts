import type { z } from 'zod';
import { faultsOf, formatFault } from '../../base/faults.js';
import { Problem } from '../../base/problem.js';
import { checkStorable } from '../../base/storable.js';
import type { ApiContext } from './context.js';

/** UTF-8, or UTF-16 with a byte order mark, as Windows tools save it. */
export function decodeText(bytes: Uint8Array): string {
  const mark = (bytes[0] ?? 0) * 256 + (bytes[1] ?? 0);
  const encoding = mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Problem(400, 'malformed', `The text is not valid ${encoding.toUpperCase()}. Save it as UTF-8.`);
  }
}

export function readText(c: ApiContext): string {
  return decodeText(c.env.body);
}

/** The body as JSON, whatever its Content-Type says. Undefined if it is empty. */
export function readJson(c: ApiContext): unknown {
  const text = readText(c);
  if (text.trim() === '') return undefined;
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The parser's own message may quote the body, secrets and all.
    const place = /at position \d+/.exec(String(error))?.[0];
    const cause =
      place ??
      (/end of JSON/.test(String(error))
        ? 'at its end: it is cut short'
        : 'at an unquoted word or a stray character');
    throw new Problem(400, 'malformed', `The body is not valid JSON, ${cause}.`);
  }
  checkStorable(value);
  return value;
}

/** Throws a 400 `Problem` that lists every fault. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  subject: string,
): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const faults = faultsOf(parsed.error);
  throw new Problem(400, 'invalid', `${subject} is not valid: ${faults.map(formatFault).join('; ')}`, {
    fields: { faults },
  });
}

/** An empty body counts as `{}`. */
export function readBody<Schema extends z.ZodType>(c: ApiContext, schema: Schema): z.output<Schema> {
  return parseInput(schema, readJson(c) ?? {}, 'The body');
}

/** Values are trimmed, empty ones are left out, and repeated ones are joined with commas. */
export function readQuery<Schema extends z.ZodType>(c: ApiContext, schema: Schema): z.output<Schema> {
  const entries = Object.entries(c.req.queries()).map(([name, values]) => [name, values.join(',').trim()]);
  return parseInput(schema, Object.fromEntries(entries.filter(([, value]) => value !== '')), 'The query');
}
