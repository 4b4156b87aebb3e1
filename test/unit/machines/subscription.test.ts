import { describe, expect, test } from 'vitest';
import { subscriptionMachine } from '../../../src/features/subscriptions/machine.js';
import type { Round } from '../../../src/features/subscriptions/subscription.js';
import { done } from '../../../src/index.js';
import { testMachine } from '../../../src/testing/index.js';

describe("a subscription's machine", () => {
  const caughtUp: Round = { cursor: 'end', sent: [], delivered: 0, more: false };
  const data = { endpoint: '', shown: { url: '', secret: '' }, filter: {}, cursor: null };

  test('looks twelve times an hour while idle, and writes no history', async () => {
    const subscriptions = testMachine(
      subscriptionMachine(async () => caughtUp),
      { hooks: { deliver: 'real' } },
    );
    const subscription = await subscriptions.create({ data });
    await subscriptions.advance('1m');
    const before = subscriptions.calls.length;
    await subscriptions.advance('1h');
    expect(subscriptions.calls.length - before).toBe(12);
    expect(subscription.history).toHaveLength(1);
  });

  test('looks again if it was nudged during a round', async () => {
    const subscription = await testMachine(subscriptionMachine(async () => caughtUp)).create({ data });
    await subscription.send('nudge', { internal: true });
    await subscription.answerHook(done('round', caughtUp));
    expect(subscription.hook).toBe('deliver');
    await subscription.answerHook(done('round', caughtUp));
    expect(subscription.hook).toBeNull();
  });

  test('when resumed, cuts a backoff short but lets a round at work finish', async () => {
    const subscription = await testMachine(subscriptionMachine(async () => caughtUp)).create({ data });
    const atWork = subscription.snapshot.hook;
    await subscription.send('resume', { internal: true });
    expect(subscription.snapshot.hook).toEqual(atWork);
    await subscription.answerHook(done('round', { ...caughtUp, failure: { error: 'down' } }));
    expect(subscription.snapshot.hook!.notBefore).toBeGreaterThan(atWork!.notBefore);
    await subscription.send('resume', { internal: true });
    expect(subscription.snapshot.hook!.notBefore).toBe(atWork!.notBefore);
  });

  test('never gives up, and notes only the start and the end of an outage', async () => {
    let isDown = true;
    const deliver = async () => (isDown ? Promise.reject(new Error('down')) : caughtUp);
    const subscriptions = testMachine(subscriptionMachine(deliver), { hooks: { deliver: 'real' } });
    const subscription = await subscriptions.create({ data });
    await subscriptions.advance('3d');
    isDown = false;
    await subscriptions.advance('1m');
    expect(subscription.data).toMatchObject({ cursor: 'end', failures: 0 });
    expect(subscription.history.map(({ error, note }) => error ?? note)).toEqual([
      undefined,
      'down',
      'Deliveries work again',
    ]);
  });
});
