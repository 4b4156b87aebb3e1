import { z } from 'zod';
import { backoff } from '../../base/backoff.js';
import { defineMachine, done, type HookContext, type Machine, type Step } from '../../core/index.js';
import {
  type Round,
  roundSchema,
  SUBSCRIPTION_MACHINE,
  type Subscription,
  settingsSchema,
  subscriptionSchema,
} from './subscription.js';

/** How long a worker trusts its list of subscriptions. A newer one gets no nudges, so it looks for itself. */
export const UNNOTICED_MS = 30_000;
const POLL_WHILE_UNNOTICED_MS = 5000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;

const internal = { internal: true } as const;

/**
 * One instance per subscription, so each has its own place in the feed and its own pace.
 * It sleeps until it is nudged. Its timeout covers a nudge that was lost with its process.
 */
export function subscriptionMachine(deliver: (hook: HookContext<Subscription>) => Promise<Round>): Machine {
  return defineMachine({
    name: SUBSCRIPTION_MACHINE,
    unlisted: true,
    managedBy: '/api/subscriptions',
    data: subscriptionSchema,
    initial: 'active',
    states: {
      active: { stable: true, enter: startAfresh, timeout: { after: '5m', event: 'nudge' } },
      paused: { stable: true },
    },
    events: {
      pause: internal,
      resume: internal,
      configure: { ...internal, data: settingsSchema.extend({ cursor: z.string().nullish() }) },
      nudge: internal,
      round: { ...internal, data: roundSchema },
      fail: internal,
    },
    transitions: [
      { from: ['active', 'paused'], event: 'pause', to: 'paused' },
      { from: 'paused', event: 'resume', to: 'active' },
      { from: 'active', event: 'resume', to: 'active', action: hurry },
    ],
    commands: {
      configure(step): void {
        const { cursor, ...settings } = step.payload;
        step.update(cursor === undefined ? settings : { ...settings, cursor, sent: [] });
        if (step.state === 'active') startAfresh(step);
      },
      nudge(step): void {
        step.quiet();
        if (step.state !== 'active') return;
        if (step.hook === null) startRound(step);
        else step.update({ nudged: true });
      },
      round: (step) => endRound(step, step.payload),
      fail(step): void {
        const { cursor, sent } = step.data;
        const failure = { error: step.event.error ?? 'The delivery failed' };
        endRound(step, { cursor, sent, delivered: 0, more: true, failure });
      },
    },
    hooks: {
      deliver: {
        run: async (hook) => done('round', await deliver(hook)),
        retry: { attempts: 1 },
        timeout: '2m',
        // A round that is cut short is delivered again.
        abortable: true,
      },
    },
  });
}

type SubscriptionStep = Omit<Step<Subscription>, 'raise' | 'setTarget'> & { raise(event: 'pause'): void };

function startAfresh(step: SubscriptionStep): void {
  step.update({ configuredAt: step.now, failures: 0, lastError: null });
  startRound(step);
}

/** Replacing a round that has begun would repeat what it has delivered. */
function hurry(step: SubscriptionStep): void {
  if (step.hook !== null && step.data.roundAt <= step.now)
    step.update({ failures: 0, lastError: null, nudged: true });
  else startAfresh(step);
}

function startRound(step: SubscriptionStep, after = 0): void {
  step.update({ nudged: false, roundAt: step.now + after });
  step.runHook('deliver', undefined, { after });
}

function endRound(step: SubscriptionStep, { cursor, sent, delivered, more, failure }: Round): void {
  const before = step.data;
  const failures = failure ? before.failures + 1 : 0;
  step.quiet();
  step.update({
    cursor,
    sent,
    failures,
    delivered: before.delivered + delivered,
    lastDeliveredAt: delivered > 0 ? step.now : before.lastDeliveredAt,
    lastError: failure?.error ?? null,
  });
  if (failure && failures === 1) step.noteError(failure.error);
  if (!failure && before.failures > 0) step.note('Deliveries work again');

  if (failure?.gone) step.raise('pause');
  else if (failure) {
    const pause = backoff(failures, { first: FIRST_RETRY_MS, longest: LONGEST_RETRY_MS }, step.id);
    startRound(step, Math.max(pause, failure.retryAfter ?? 0));
  } else if (more || before.nudged) startRound(step);
  else if (step.now < before.configuredAt + UNNOTICED_MS + POLL_WHILE_UNNOTICED_MS)
    step.setDeadline(step.now + POLL_WHILE_UNNOTICED_MS);
  else step.renewTimeout();
}
