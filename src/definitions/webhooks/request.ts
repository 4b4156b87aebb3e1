import type { Fault } from '../../base/faults.js';
import { maskSealed } from '../../base/secrets.js';
import type { HTTP_METHODS } from '../../core/fields.js';
import type { HookContext, HookOutcome, Template } from '../../core/index.js';
import { fill, mapLeaves, sourceOf } from '../../core/template.js';
import { fillUrl } from '../../net/url-template.js';
import type { Endpoint } from '../../net/webhook-endpoint.js';

/** What a webhook sends, and makes of the answer. */
export interface CallPlan<Data = unknown, Event extends string = string> {
  /** Default POST. */
  readonly method?: (typeof HTTP_METHODS)[number];
  /** What stands for each `{{ name }}` in the URL. */
  readonly values?: Readonly<Record<string, (hook: HookContext<Data>) => unknown>>;
  /** Sent in place of our envelope. */
  readonly body?: Template<[HookContext<Data>]>;
  /** If it is false when the call is due, the hook succeeds with no call. */
  readonly when?: (hook: HookContext<Data>) => boolean;
  /** The event's data, from a 2xx answer. */
  // biome-ignore lint/suspicious/noExplicitAny: it is another program's JSON, and the caller may name its type
  readonly save?: Readonly<Record<string, (answer: any, hook: HookContext<Data>) => unknown>>;
  /** The event for a 2xx answer that names none. */
  readonly onSuccess?: Event;
  /** Events by status, such as `402` or `4xx`. */
  readonly onStatus?: Readonly<Record<string, Event>>;
}

export type SignedPlan = CallPlan & { readonly isSigned: boolean };

/** What a webhook's endpoint receives, unless the hook has a `body`. */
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

const STATUS = /^[2-5](\d\d|xx)$/i;
const FORM = /^application\/x-www-form-urlencoded\b/i;

/** Only an endpoint that shares a secret with us gets the instance, and may name its next event. */
export function sendsEnvelope({
  isSigned,
  body,
  method,
}: Pick<SignedPlan, 'isSigned' | 'method'> & { body?: unknown }): boolean {
  return isSigned && body === undefined && method !== 'GET' && method !== 'DELETE';
}

/** A call to another API that changes something there, and whose result the machine goes by. */
export function isWrite(plan: SignedPlan): boolean {
  const { method, save, onSuccess, onStatus } = plan;
  return !sendsEnvelope(plan) && method !== 'GET' && (save ?? onSuccess ?? onStatus) !== undefined;
}

/** `2xx` says nothing of 202, and `4xx` nothing of the statuses that ask for another try. */
export function eventForStatus(
  { onStatus = {} }: Pick<CallPlan, 'onStatus'>,
  status: number,
): string | undefined {
  const events = new Map(Object.entries(onStatus).map(([key, event]) => [key.toLowerCase(), event]));
  const isSpecial = status === 202 || (status < 500 && isPassing(status));
  return events.get(String(status)) ?? (isSpecial ? undefined : events.get(`${Math.floor(status / 100)}xx`));
}

export function isPassing(status: number): boolean {
  return status >= 500 || [408, 425, 429].includes(status);
}

interface GivenPlan extends Pick<SignedPlan, 'isSigned' | 'method' | 'onStatus'> {
  readonly body?: unknown;
  readonly save?: unknown;
  readonly hasValues: boolean;
  readonly headers?: Readonly<Record<string, unknown>>;
}

export function* planFaults({
  isSigned,
  method,
  body,
  save,
  onStatus,
  hasValues,
  headers = {},
}: GivenPlan): Generator<Fault> {
  if (!isSigned && !hasValues && (method ?? body ?? save ?? onStatus) === undefined) {
    const message =
      'is missing: give a signing secret, such as "statehouse secret" prints. For an API that knows nothing of Statehouse, give a "method" or a "body" instead';
    yield { path: ['secret'], message };
  }
  if (method === 'GET' && body !== undefined)
    yield { path: ['body'], message: 'a GET has no body: put the values in the URL' };
  for (const status of Object.keys(onStatus ?? {}))
    if (!STATUS.test(status))
      yield { path: ['onStatus', status], message: 'is not a status, such as 402 or 4xx' };
  const type = contentTypeIn(headers);
  if (body !== undefined && typeof type === 'string' && !/json|\$\{|^\*+$/i.test(type) && !FORM.test(type))
    yield {
      path: ['body'],
      message: 'is sent as JSON or as a form, and the Content-Type header names neither',
    };
}

function contentTypeIn(headers: Readonly<Record<string, unknown>>): unknown {
  return Object.entries(headers).find(([name]) => name.toLowerCase() === 'content-type')?.[1];
}

/** Throws if an expression fails. */
export function requestFor(
  name: string,
  plan: SignedPlan,
  { url, headers = {} }: Endpoint,
  hook: HookContext,
  present: (data: object) => unknown,
): { url: string; body: string | undefined } {
  const { values } = plan;
  const filled = values ? fillUrl(url, (written) => values[written]?.(hook)) : url;
  if (sendsEnvelope(plan)) {
    const { machine, id, state, attempt, input } = hook;
    const timestamp = new Date().toISOString();
    const call: WebhookCall = {
      type: 'statehouse.hook',
      timestamp,
      hook: name,
      machine,
      id,
      state,
      attempt,
      data: present(hook.data),
      input,
    };
    return { url: filled, body: maskSealed(JSON.stringify(call)) };
  }
  if (plan.body === undefined) return { url: filled, body: undefined };
  const json = maskSealed(JSON.stringify(fill(plan.body, hook)) ?? 'null');
  return { url: filled, body: FORM.test(String(contentTypeIn(headers))) ? formOf(JSON.parse(json)) : json };
}

/** What lies deeper is named as in `items[0][price]`. */
function formOf(body: unknown): string {
  const form = new URLSearchParams();
  mapLeaves(body, (value, [first, ...rest]) => {
    if (first === undefined) throw new Error('a form needs a body with fields');
    form.append(first + rest.map((key) => `[${key}]`).join(''), String(value ?? ''));
  });
  return form.toString();
}

/** The outcome of a hook that makes no call, since its `when` is false. */
export function skippedCall({ when, onSuccess }: CallPlan, hook: HookContext): HookOutcome | undefined {
  if (!when || when(hook)) return undefined;
  return {
    kind: 'done',
    event: onSuccess,
    note: `No call was made, since ${sourceOf(when) ?? '"when"'} is false`,
  };
}
