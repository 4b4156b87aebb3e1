import type { z } from 'zod';
import { charsetOf, DecodeError, decodeText } from '../../base/decode.js';
import { faultsOf, formatFault } from '../../base/faults.js';
import { parseUnrounded } from '../../base/json.js';
import { Problem } from '../../base/problem.js';
import { checkStorable } from '../../base/storable.js';
import type { ApiContext } from './context.js';

/** The body as text: UTF-8, unless a byte order mark or the `charset` of Content-Type says otherwise. */
export function readText(c: ApiContext): string {
  const wasSent =
    c.req.header('transfer-encoding') !== undefined || Number(c.req.header('content-length')) > 0;
  // Azure's host passes on no chunked body. Without this, the request would run with every default.
  if (wasSent && c.env.body.length === 0)
    throw new Problem(
      411,
      'length-required',
      'The body did not arrive. Send it with a Content-Length, not in chunks.',
    );
  try {
    return decodeText(c.env.body, charsetOf(c.req.header('content-type')));
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error;
    const advice = 'Send UTF-8, or name its encoding in Content-Type, such as "; charset=windows-1250".';
    throw new Problem(400, 'malformed', `The body cannot be read: ${error.message}. ${advice}`);
  }
}

/** The body as JSON, whatever its media type. Undefined if it is empty. */
export function readJson(c: ApiContext): unknown {
  const text = readText(c);
  if (text.trim() === '') return undefined;
  let value: unknown;
  try {
    value = parseUnrounded(text);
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

/** For a request that would change much with no fields at all, so that a body which was lost changes nothing. */
export function requireBody(c: ApiContext): void {
  if (readText(c).trim() === '')
    throw new Problem(400, 'invalid', 'The body is missing. To use every default, send {}.');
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
