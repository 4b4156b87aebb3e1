import type { Problem } from '../../base/problem.js';
import type { Address, ChildEnd, MessageEffect } from '../../core/index.js';
import { formatAddress } from '../address.js';
import type { Instance } from '../instance.js';
import type { Descendant, Intent, Request, RequestStamp } from '../operations.js';
import { VERDICT_LIFETIME_MS } from '../verdict.js';
import { haveVerdicts, type WithLookups } from './lookups.js';
import type { EntityState } from './state.js';
import type { Turn } from './turn.js';

// A message is a request from another instance. Each one names the previous message to the same destination,
// and waits until that has a verdict. This keeps them in order without a counter for every peer.

const KEPT_DESTINATIONS = 32;
const LOOKUPS_AT_ONCE = 16;
export const FORGETS_FROM = KEPT_DESTINATIONS + LOOKUPS_AT_ONCE;
/** With this many destinations behind, an instance handles nothing more until some have caught up. */
const MOST_UNCONFIRMED = 1000;
/** Past this age a request's verdict may be about to expire, so nothing waits for it. */
const STALE_MS = VERDICT_LIFETIME_MS - 86_400_000;

export type Outgoing =
  | MessageEffect
  | { readonly kind: 'child-ended'; readonly to: Address; readonly child: ChildEnd }
  | { readonly kind: 'delete'; readonly to: Address; readonly descendant: Descendant };

/** A deleted instance's messages, followed by its children's deletions. Cancelling them first would only start hooks. */
export function withDeletions(
  messages: readonly Outgoing[],
  descendants: readonly Descendant[] = [],
): readonly Outgoing[] {
  if (descendants.length === 0) return messages;
  const doomed = new Set(descendants.map(formatAddress));
  return [
    ...messages.filter(
      (message) => !('inChart' in message && message.inChart && doomed.has(formatAddress(message.to))),
    ),
    ...descendants.map((descendant): Outgoing => {
      const { machine, id } = descendant;
      return { kind: 'delete', to: { machine, id }, descendant };
    }),
  ];
}

export function queueMessages(
  { state, key, now, traceparent }: Turn,
  from: Instance,
  effects: readonly Outgoing[],
  trace: string | undefined,
): void {
  if (effects.length === 0) return;
  const lastSent = new Map(state.lastSent.map((entry) => [formatAddress(entry.to), entry]));
  const by = formatAddress(state.address);
  const sender = state.instance ? { ...state.address, incarnation: from.incarnation } : undefined;
  const children = new Set<string>();
  for (const [index, effect] of effects.entries()) {
    const { to } = effect;
    const intent = intentOf(effect, from);
    const stamp = { id: `${key}.${state.revision.toString(36)}.${index}`, at: now };
    const previous = lastSent.get(formatAddress(to));
    const after = previous && { id: previous.id, at: previous.at };
    state.messages.push({
      op: 'request',
      address: to,
      ...stamp,
      intent,
      by,
      trace,
      traceparent,
      fromInstance: true,
      sender,
      ifIncarnation: incarnationFor(effect, from),
      toChild: (effect.kind === 'send' && (effect.inChart || children.has(formatAddress(to)))) || undefined,
      after,
    });
    if (effect.kind === 'spawn' && effect.child) children.add(formatAddress(to));
    // Deleting first moves the destination to the end, so the list stays oldest first.
    lastSent.delete(formatAddress(to));
    lastSent.set(formatAddress(to), { to, ...stamp });
  }
  state.lastSent = [...lastSent.values()];
}

function incarnationFor(message: Outgoing, { parent, parentIncarnation }: Instance): string | undefined {
  if (message.kind === 'delete') return message.descendant.incarnation;
  return parent && formatAddress(parent) === formatAddress(message.to) ? parentIncarnation : undefined;
}

function intentOf(message: Outgoing, { machine, id, generation = 0 }: Instance): Intent {
  if (message.kind === 'child-ended') return { kind: 'child-ended', child: message.child };
  if (message.kind === 'delete') return { kind: 'delete', descendants: message.descendant.descendants };
  const { data, inChart } = message;
  if (message.kind === 'send') return { kind: 'event', name: message.event, data, inChart };
  return {
    kind: 'create',
    data,
    parent: message.child ? { machine, id } : undefined,
    generation: inChart ? generation + 1 : undefined,
  };
}

/** Returns a message to its sender. False if there is no sender to tell. */
export function returnToSender(
  { state, now }: Turn,
  request: Request,
  { code, message: detail }: Problem,
): boolean {
  const { sender, intent, address: to, trace } = request;
  if (!sender || (intent.kind !== 'event' && intent.kind !== 'create')) return false;
  const { incarnation, ...address } = sender;
  const message: MessageEffect =
    intent.kind === 'event'
      ? { kind: 'send', to, event: intent.name, data: intent.data, inChart: intent.inChart }
      : {
          kind: 'spawn',
          to,
          data: intent.data,
          child: intent.parent !== undefined,
          inChart: intent.generation ? true : undefined,
        };
  state.messages.push({
    op: 'request',
    address,
    id: `${request.id}.returned`,
    at: now,
    intent: { kind: 'undelivered', message, code, detail },
    by: formatAddress(to),
    trace,
    fromInstance: true,
    ifIncarnation: incarnation,
  });
  return true;
}

/** Throws while too many destinations have yet to handle this instance's messages. */
export function* requireRoomToSend({ state, now }: Turn): WithLookups<void> {
  if (state.lastSent.length >= MOST_UNCONFIRMED)
    state.lastSent = (yield* forgetDelivered(state, now)).lastSent;
  if (state.lastSent.length >= MOST_UNCONFIRMED)
    throw new Error(`${state.lastSent.length} instances have yet to handle this one's messages`);
}

/** The state without the oldest destinations whose last message has been handled. This bounds `lastSent`. */
export function* forgetDelivered(state: EntityState, now: number): WithLookups<EntityState> {
  let { lastSent } = state;
  for (let left = lastSent.length; left > 0 && lastSent.length >= FORGETS_FROM; left -= LOOKUPS_AT_ONCE) {
    const oldest = lastSent.slice(0, LOOKUPS_AT_ONCE).filter(({ at }) => at >= now - STALE_MS);
    const delivered = yield* haveVerdicts(oldest);
    const undelivered = oldest.filter((_, index) => !delivered[index]);
    lastSent = [...lastSent.slice(LOOKUPS_AT_ONCE), ...undelivered];
    if (undelivered.length === LOOKUPS_AT_ONCE) break;
  }
  return lastSent === state.lastSent ? state : { ...state, lastSent };
}

export function isRepeat(turn: Turn, request: Request): WithLookups<boolean> {
  // A repeat under an Idempotency-Key has a new time, so only the store can tell whether it was seen before.
  return wasHandled(turn, request.fingerprint === undefined ? request : { id: request.id, at: 0 });
}

/** True if the message that this one has to follow has not been handled yet. */
export function* isEarly(turn: Turn, { after }: Request): WithLookups<boolean> {
  return after !== undefined && after.at >= turn.now - STALE_MS && !(yield* wasHandled(turn, after));
}

function* wasHandled({ state }: Turn, { id, at }: RequestStamp): WithLookups<boolean> {
  if (
    state.recent.some((stamp) => stamp.id === id) ||
    state.verdicts.some(({ requestId }) => requestId === id)
  )
    return true;
  // A request after `horizon` would be in `recent` if it had been handled. That holds only while there is an
  // instance: an entity without one may have been removed and made again, by a clock that is behind.
  if (state.instance && at > state.horizon) return false;
  const [hasVerdict = false] = yield* haveVerdicts([{ to: state.address, id }]);
  return hasVerdict;
}
