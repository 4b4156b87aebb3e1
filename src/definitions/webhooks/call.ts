import { messageOf } from '../../base/errors.js';
import { firstInexactNumber, INEXACT_NUMBER } from '../../base/json.js';
import { Refused } from '../../core/draft.js';
import {
  failed,
  type HookContext,
  type HookOutcome,
  type MachineOptions,
  retry,
  working,
} from '../../core/index.js';
import { MAX_HOOK_TIMEOUT_MS } from '../../core/limits.js';
import { type Outbound, OutboundError, type OutboundResponse, retryAfterMs } from '../../net/index.js';
import { describeRefusal } from '../../net/refusal.js';
import { type Endpoint, sendMessage } from '../../net/webhook-endpoint.js';
import { readAnswer, savedFields, withoutEchoes } from './answer.js';
import {
  type CallPlan,
  eventForStatus,
  isPassing,
  isWrite,
  requestFor,
  type SignedPlan,
  sendsEnvelope,
  skippedCall,
} from './request.js';

const SHORTEST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 86_400_000;
const NEVER_ARRIVED: readonly OutboundError['kind'][] = [
  'bad-request',
  'forbidden',
  'dns',
  'unreachable',
  'certificate',
  'tls',
];

export interface WebhookTarget extends CallPlan {
  readonly name: string;
  readonly endpoint: Endpoint;
  /** The machine's own, for the data in the envelope and what is saved. */
  readonly present?: MachineOptions['present'];
  readonly secrets?: MachineOptions['secrets'];
}

export async function callWebhook(
  outbound: Outbound,
  target: WebhookTarget,
  context: HookContext,
): Promise<HookOutcome> {
  const { name, endpoint, present = (data: unknown): unknown => data } = target;
  const plan = { ...target, isSigned: endpoint.secret !== undefined };
  const opened: string[] = [];
  const hook = {
    ...context,
    openSecret: (sealed: string): string => opened[opened.push(context.openSecret(sealed)) - 1] as string,
  };
  let request: ReturnType<typeof requestFor>;
  try {
    const skipped = skippedCall(plan, hook);
    if (skipped) return skipped;
    request = requestFor(name, plan, endpoint, hook, present);
  } catch (error) {
    return notCalled(error);
  }
  const { url, body } = request;
  try {
    const response = await sendMessage(
      outbound,
      { ...endpoint, url },
      {
        id: hook.runId,
        method: plan.method,
        body,
        headers: {
          'idempotency-key': hook.runId,
          ...(hook.traceparent !== undefined && { traceparent: hook.traceparent }),
          ...(body !== undefined && { 'content-type': 'application/json' }),
        },
        // The hook's own timeout ends the call, through its signal.
        timeoutMs: MAX_HOOK_TIMEOUT_MS,
        signal: hook.signal,
        beforeSend: () => hook.assertCurrent(),
      },
    );
    return response.status < 300
      ? outcomeOfSuccess(plan, response, hook, opened)
      : outcomeOfRefusal(plan, response, opened);
  } catch (error) {
    if (!(error instanceof OutboundError)) throw error;
    const outcome = (error.transient ? retry : failed)(`The webhook failed: ${error.message}`);
    return NEVER_ARRIVED.includes(error.kind) ? outcome : inDoubt(plan, outcome);
  }
}

function outcomeOfRefusal(
  target: WebhookTarget & SignedPlan,
  response: OutboundResponse,
  opened: readonly string[],
): HookOutcome {
  const event = eventForStatus(target, response.status);
  const error = `${nameOf(response)} ${describeRefusal(response, target.endpoint, opened)}`;
  if (event !== undefined) return { kind: 'done', event, reason: error };
  const outcome = isPassing(response.status) ? retry(error, pauseIn(response)) : failed(error);
  return response.status >= 500 ? inDoubt(target, outcome) : outcome;
}

function outcomeOfSuccess(
  plan: WebhookTarget & SignedPlan,
  response: OutboundResponse,
  hook: HookContext,
  opened: readonly string[],
): HookOutcome {
  const { status } = response;
  const isOurs = sendsEnvelope(plan);
  const forStatus = eventForStatus(plan, status);
  const isPending = status === 202 && forStatus === undefined;
  // Another API would take a repeated write for new work.
  const pause = isPending && (isOurs || plan.method === 'GET') ? pauseIn(response) : undefined;
  const holds = !isOurs || plan.save !== undefined;
  try {
    const answer = isOurs ? readAnswer(response) : {};
    if (pause !== undefined) return working(pause, answer);
    const event = answer.event ?? forStatus ?? (isPending ? undefined : plan.onSuccess);
    const data = plan.save
      ? { ...Object(answer.data), ...withoutEchoes(savedFields(plan, response, hook), opened, plan.secrets) }
      : answer.data;
    return { kind: 'done', event, data, to: answer.to, ...(holds && { holds }) };
  } catch (error) {
    const cause = causeOf(error);
    // The outside work is done, and this may be the only record of its id.
    const inexact =
      cause.includes(INEXACT_NUMBER) || cause.includes('not a finite')
        ? firstInexactNumber(response.text)
        : undefined;
    const number = inexact === undefined ? '' : ` It was ${inexact.slice(0, 60)}`;
    return holds
      ? inDoubt(
          plan,
          held(
            `${nameOf(response)} answered ${status}, so its work may be done, but the answer could not be saved: ${cause}${number}`,
          ),
        )
      : failed(`${nameOf(response)} gave an answer that is not valid: ${cause}${number}`);
  }
}

function inDoubt(plan: SignedPlan, outcome: HookOutcome): HookOutcome {
  return isWrite(plan) && 'error' in outcome ? { ...outcome, inDoubt: true } : outcome;
}

/** The outcome of a call that could not be put together from the instance's data. */
export function notCalled(error: unknown): HookOutcome {
  return held(`The webhook was not called. ${causeOf(error)}`);
}

function held(error: string): HookOutcome {
  return { kind: 'failed', error, holds: true };
}

function causeOf(error: unknown): string {
  return error instanceof Refused ? error.message : messageOf(error);
}

function nameOf({ url }: OutboundResponse): string {
  return `The webhook at ${new URL(url).origin}`;
}

function pauseIn({ headers }: OutboundResponse): number | undefined {
  const asked = retryAfterMs(headers['retry-after'], Date.now(), LONGEST_PAUSE_MS);
  return asked === undefined ? undefined : Math.max(asked, SHORTEST_PAUSE_MS);
}
