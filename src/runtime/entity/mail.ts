import type { Effect } from '../../core/index.js';
import { formatAddress } from '../address.js';
import type { Intent, Request, RequestStamp } from '../operations.js';
import { VERDICT_LIFETIME_MS } from '../verdict.js';
import { promptly, type Turn } from './turn.js';

// Requests between instances form a chain per destination: each names the one before it. Verdicts, which
// drop repeats anyway, then also keep the order, and neither side needs a counter for every peer it ever had.

const KEPT_DESTINATIONS = 32;
const LOOKUPS_AT_ONCE = 16;
const LOOKUP_ROUNDS = 8;
/** Past this age a request's verdict may be about to expire, so nothing waits for it. */
const STALE_MS = VERDICT_LIFETIME_MS - 86_400_000;

type Letter = Extract<Effect, { kind: 'send' | 'spawn' }>;

export function post({ state, key, now }: Turn, letters: readonly Letter[], trace: string | undefined): void {
  if (letters.length === 0) return;
  const lastSent = new Map(state.lastSent.map((entry) => [formatAddress(entry.to), entry]));
  for (const [index, letter] of letters.entries()) {
    const { to } = letter;
    const intent: Intent =
      letter.kind === 'send'
        ? { kind: 'event', name: letter.event, data: letter.data }
        : { kind: 'create', data: letter.data, parent: letter.child ? state.address : undefined };
    const stamp = { id: `${key}.${state.revision.toString(36)}.${index}`, at: now };
    const previous = lastSent.get(formatAddress(to));
    const after = previous && { id: previous.id, at: previous.at };
    const by = formatAddress(state.address);
    state.messages.push({
      op: 'request',
      address: to,
      ...stamp,
      intent,
      by,
      trace,
      fromInstance: true,
      after,
    });
    lastSent.delete(formatAddress(to));
    lastSent.set(formatAddress(to), { to, ...stamp });
  }
  state.lastSent = [...lastSent.values()];
}

/** Forgets the oldest destinations whose last request is known to be handled. */
export async function forgetDelivered({ runtime, state, now }: Turn): Promise<void> {
  for (
    let round = 0;
    round < LOOKUP_ROUNDS && state.lastSent.length >= KEPT_DESTINATIONS + LOOKUPS_AT_ONCE;
    round++
  ) {
    const oldest = state.lastSent.slice(0, LOOKUPS_AT_ONCE);
    const delivered = await promptly(
      'Looking up verdicts',
      Promise.all(
        oldest.map(
          ({ to, id, at }) => at < now - STALE_MS || runtime.store.getVerdict(to.machine, to.id, id),
        ),
      ),
    );
    const undelivered = oldest.filter((_, index) => !delivered[index]);
    state.lastSent = [...state.lastSent.slice(LOOKUPS_AT_ONCE), ...undelivered];
    if (undelivered.length > 0) return;
  }
}

export async function isRepeat(turn: Turn, request: Request): Promise<boolean> {
  // A repeat under an Idempotency-Key has a new time stamp, so the horizon says nothing about it.
  return wasHandled(turn, request.fingerprint === undefined ? request : { id: request.id, at: 0 });
}

export async function isEarly(turn: Turn, { after }: Request): Promise<boolean> {
  return after !== undefined && after.at >= turn.now - STALE_MS && !(await wasHandled(turn, after));
}

async function wasHandled({ runtime, state }: Turn, { id, at }: RequestStamp): Promise<boolean> {
  if (
    state.recent.some((stamp) => stamp.id === id) ||
    state.verdicts.some(({ requestId }) => requestId === id)
  )
    return true;
  // An entity that vanished lost its horizon, and the new one comes from a clock that may be behind.
  if (state.instance && at > state.horizon) return false;
  const { machine, id: instanceId } = state.address;
  return (
    (await promptly('Looking up a verdict', runtime.store.getVerdict(machine, instanceId, id))) !== undefined
  );
}
