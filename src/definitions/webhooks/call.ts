import { z } from 'zod';
import { charsetOf, decodeText } from '../../base/decode.js';
import { messageOf } from '../../base/errors.js';
import { faultsOf, formatFault } from '../../base/faults.js';
import { firstInexactNumber, INEXACT_NUMBER, parseUnrounded } from '../../base/json.js';
import { maskSealed } from '../../base/secrets.js';
import { checkStorable } from '../../base/storable.js';
import { done, failed, type HookContext, type HookOutcome, retry, working } from '../../core/index.js';
import { MAX_HOOK_TIMEOUT_MS } from '../../core/limits.js';
import { type Outbound, OutboundError, type OutboundResponse, retryAfterMs } from '../../net/index.js';
import { describeRefusal } from '../../net/refusal.js';
import { type Endpoint, postSigned } from '../../net/webhook-endpoint.js';

const SHORTEST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 86_400_000;

/** What a webhook's endpoint receives. */
export interface WebhookCall<Data = unknown> {
  readonly type: 'statehouse.hook';
  readonly timestamp: string;
  readonly hook: string;
  readonly machine: string;
  readonly id: string;
  readonly state: string;
  readonly attempt: number;
  readonly data: Data;
  /** The event's data, for a hook on a transition. */
  readonly input?: unknown;
}

const answerSchema = z.object({
  event: z.string().trim().nullish(),
  to: z.string().trim().nullish(),
  data: z.record(z.string(), z.unknown(), 'must be an object').nullish(),
});

export interface WebhookTarget {
  readonly name: string;
  readonly endpoint: Endpoint;
  readonly onSuccess: string | undefined;
}

export async function callWebhook(
  outbound: Outbound,
  { name, endpoint, onSuccess }: WebhookTarget,
  hook: HookContext,
): Promise<HookOutcome> {
  const { machine, id, state, attempt, data, input } = hook;
  const timestamp = new Date().toISOString();
  const call: WebhookCall = {
    type: 'statehouse.hook',
    timestamp,
    hook: name,
    machine,
    id,
    state,
    attempt,
    data,
    input,
  };
  try {
    const response = await postSigned(outbound, endpoint, {
      id: hook.runId,
      body: maskSealed(JSON.stringify(call)),
      contentType: 'application/json',
      // The hook's own timeout ends the call, through its signal.
      timeoutMs: MAX_HOOK_TIMEOUT_MS,
      signal: hook.signal,
      beforeSend: () => hook.assertCurrent(),
    });
    return outcomeOf(response, endpoint, onSuccess);
  } catch (error) {
    if (!(error instanceof OutboundError)) throw error;
    return (error.transient ? retry : failed)(`The webhook failed: ${error.message}`);
  }
}

function outcomeOf(
  response: OutboundResponse,
  endpoint: Endpoint,
  onSuccess: string | undefined,
): HookOutcome {
  const { status, headers } = response;
  const asked = retryAfterMs(headers['retry-after'], Date.now(), LONGEST_PAUSE_MS);
  const pause = asked === undefined ? undefined : Math.max(asked, SHORTEST_PAUSE_MS);
  const webhook = `The webhook at ${new URL(response.url).origin}`;
  if (status >= 500 || [408, 425, 429].includes(status))
    return retry(`${webhook} ${describeRefusal(response, endpoint)}`, pause);
  if (status >= 300) return failed(`${webhook} ${describeRefusal(response, endpoint)}`);
  try {
    const { event, ...report } = readAnswer(response);
    if (status === 202 && pause !== undefined) return working(pause, { event, ...report });
    return { ...done(event ?? (status === 202 ? undefined : onSuccess)), ...report };
  } catch (error) {
    const cause = messageOf(error);
    // The outside work is done, and this may be the only record of its id.
    const number = cause.includes(INEXACT_NUMBER)
      ? ` It was ${firstInexactNumber(response.text)?.slice(0, 60)}`
      : '';
    return failed(`${webhook} gave an answer that is not valid: ${cause}${number}`);
  }
}

/** An answer with no `event`, and no object under `data`, is not meant for us and is not checked. */
function readAnswer({ text, body, headers }: OutboundResponse): {
  event?: string;
  to?: string;
  data?: unknown;
} {
  if (!text.trimStart().startsWith('{')) return {};
  let json: { event?: unknown; data?: unknown };
  try {
    json = parseUnrounded(text) as object;
  } catch {
    throw new Error('it starts as JSON, and is not');
  }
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
