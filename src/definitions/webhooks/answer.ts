import { z } from 'zod';
import { charsetOf, decodeText } from '../../base/decode.js';
import { faultsOf, formatFault } from '../../base/faults.js';
import { parseUnrounded } from '../../base/json.js';
import { MASK } from '../../base/secrets.js';
import { checkStorable } from '../../base/storable.js';
import { Refused } from '../../core/draft.js';
import type { HookContext } from '../../core/index.js';
import { fill, mapLeaves } from '../../core/template.js';
import type { OutboundResponse } from '../../net/index.js';
import type { CallPlan } from './request.js';

// Reads a 2xx answer. Each function throws if it cannot.

/** A shorter secret may well be part of an id by chance. */
const SHORTEST_MASKED = 9;

const answerSchema = z.object({
  event: z.string().trim().nullish(),
  to: z.string().trim().nullish(),
  data: z.record(z.string(), z.unknown(), 'must be an object').nullish(),
});

/** An answer with no `event`, and no object under `data`, is not meant for us and is not checked. */
export function readAnswer({ text, body, headers }: OutboundResponse): {
  event?: string;
  to?: string;
  data?: unknown;
} {
  if (!text.trimStart().startsWith('{')) return {};
  const json = parseAnswer(text) as { event?: unknown; data?: unknown };
  const hasData = typeof json.data === 'object' && json.data !== null && !Array.isArray(json.data);
  if (json.event == null && !hasData) return {};
  // `text` replaces bytes that are not valid. This answer's data will be stored, so such bytes must fail it.
  decodeText(body, charsetOf(headers['content-type']));
  checkStorable({ data: json.data });
  const parsed = answerSchema.safeParse(json.event == null ? { data: json.data } : json);
  if (!parsed.success) throw new Error(faultsOf(parsed.error).map(formatFault).join('; '));
  const { event, to, data } = parsed.data;
  return { event: event ?? undefined, to: to ?? undefined, data: data ?? undefined };
}

/** The fields that `save` picks. Its `answer` is the JSON, or else the text. */
export function savedFields(
  { save }: CallPlan,
  { body, headers }: OutboundResponse,
  hook: HookContext,
): object {
  const text = decodeText(body, charsetOf(headers['content-type']));
  const isJson = /^\s*[{[]/.test(text) || (/json/i.test(headers['content-type'] ?? '') && text.trim() !== '');
  try {
    const fields = fill(save, isJson ? parseAnswer(text) : text, hook) as object;
    checkStorable(fields);
    return fields;
  } catch (error) {
    if (isJson || !(error instanceof Refused)) throw error;
    throw new Error(
      `${error.message} The answer is not JSON, but ${text ? (headers['content-type'] ?? 'text') : 'empty'}.`,
    );
  }
}

/** An API may repeat a secret that it was sent. It may be saved only in a field that is a secret too. */
export function withoutEchoes(
  fields: object,
  sent: readonly string[],
  secrets: readonly string[] = [],
): object {
  const mask = (text: string): string =>
    sent.reduce(
      (rest, secret) =>
        secret.length >= SHORTEST_MASKED || rest === secret ? rest.replaceAll(secret, MASK) : rest,
      text,
    );
  return mapLeaves(fields, (value, [field]) =>
    typeof value === 'string' && value !== '' && !secrets.includes(String(field)) ? mask(value) : value,
  ) as object;
}

/** The parser's own message would quote the answer, secrets and all. */
function parseAnswer(text: string): unknown {
  try {
    return parseUnrounded(text);
  } catch {
    throw new Error('it starts as JSON, and is not');
  }
}
