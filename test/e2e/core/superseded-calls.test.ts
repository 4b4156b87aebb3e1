import { describe, expect, test } from 'vitest';
import { gate, instanceOn, order } from '../../support/core/orders.js';
import { useService } from '../../support/machines/bench.js';
import { SECRET } from '../../support/machines/endpoint.js';
import { eventually } from '../../support/service.js';

const bench = useService({ env: { STATEHOUSE_HOOK_SLOTS: '16' } });

async function placed(definition: object, id = 'one') {
  const { name } = await bench.define(definition);
  const instance = instanceOn(bench.service, name, id);
  await instance.create({ amount: 5 });
  return { ...instance, name };
}

describe.concurrent('a hook', () => {
  test('that is cancelled midway ends its call, and the next one gets its data', async () => {
    const charged = gate();
    const charge = bench.endpoints.add(() =>
      charged.opened.then(() => ({ body: { data: { paymentId: 'x' } } })),
    );
    const refund = bench.endpoints.add();
    const one = await placed(order(charge.url, refund.url));
    await one.send('pay');
    await eventually(() => expect(charge.calls).toHaveLength(1));
    expect((await one.send('cancel')).body.state).toBe('refunding');
    // By the time that another order has been refunded, this one's refund would have left.
    const other = instanceOn(bench.service, one.name, 'other');
    await other.create();
    await other.send('cancel');
    await other.until(({ state }) => expect(state).toBe('refunded'));
    charged.open();
    await one.until(({ state }) => expect(state).toBe('refunded'));
    expect(refund.received().map(({ id, data }) => [id, data.paymentId])).toEqual([
      ['other', undefined],
      ['one', 'x'],
    ]);
    expect((await one.history()).slice(2)).toMatchObject([
      { event: 'cancel', superseded: 'charge' },
      { event: 'hook-answered', by: 'hook:charge', note: expect.stringContaining('paymentId') },
      { event: 'refunded' },
    ]);
  });

  test('has one call open, however many events start it again', async () => {
    const answered = gate();
    const charge = bench.endpoints.add(() => answered.opened.then(() => ({ status: 202 })));
    const one = await placed(order(charge.url));
    await one.send('pay');
    await eventually(() => expect(charge.calls).toHaveLength(1));
    await Promise.all(Array.from({ length: 30 }, () => one.send('again')));
    expect(charge.calls).toHaveLength(1);
    answered.open();
    await one.until(({ hook }) => expect(hook).toBeNull());
    expect(charge.calls).toHaveLength(2);
  });

  test('that is abortable does not hold up the next', async () => {
    const charge = bench.endpoints.add(() => new Promise(() => {}));
    const one = await placed(order(charge.url, bench.endpoints.add().url, { abortable: true }));
    await one.send('pay');
    await eventually(() => expect(charge.calls).toHaveLength(1));
    await one.send('cancel');
    await one.until(({ state }) => expect(state).toBe('refunded'));
    expect((await one.history()).map(({ event }) => event)).toEqual(['create', 'pay', 'cancel', 'refunded']);
  });

  test.each([
    [{}, 'paid'],
    [{ onSuccess: undefined }, 'charging'],
  ])('keeps the data of an answer that names no event (%#)', async (hook, state) => {
    const { url } = bench.endpoints.add(() => ({ body: { data: { paymentId: 'x' } } }));
    const one = await placed(order(url, url, hook));
    await one.send('pay');
    await one.until((shown) => expect(shown).toMatchObject({ state, data: { amount: 5, paymentId: 'x' } }));
  });

  test('follows no redirect, and nor does a subscription', async () => {
    const signIn = bench.endpoints.add();
    const { url } = bench.endpoints.add(() => ({
      status: 307,
      headers: { location: `${signIn.url}?next=secret` },
    }));
    const one = await placed(order(url));
    await bench.client.subscribe('redirected', { url, secret: SECRET, machines: [one.name] });
    await one.send('pay');
    const cause = `answered 307, a redirect to ${signIn.url}. Redirects are not followed`;
    await one.until(({ problem }) => expect(problem.cause).toContain(cause));
    await eventually(async () =>
      expect((await bench.client.subscription('redirected')).status.lastError).toContain(cause),
    );
    await bench.client.unsubscribe('redirected');
    expect(signIn.calls).toEqual([]);
  });

  test('that fails is a problem from its first failure, and `retry` runs it again', async () => {
    let status = 503;
    const charge = bench.endpoints.add(() => ({ status, body: 'out of order' }));
    const one = await placed(
      order(charge.url, charge.url, { retry: { attempts: 2, delay: '1h', maxDelay: '1h' } }),
    );
    const listed = async () =>
      (await bench.service.get(`/api/machines/${one.name}/instances?problem=true`)).body.items;
    expect([await listed(), (await one.post('retry')).status]).toEqual([[], 409]);
    await one.send('pay');
    await one.until(({ problem }) => expect(problem.cause).toContain('503: out of order'));
    const [{ problem, hook }] = await listed();
    expect(problem).toMatchObject({ kind: 'hook', hook: 'charge', nextTry: hook.notBefore });

    await one.post('retry');
    await one.until((shown) => expect(shown.problem).toMatchObject({ nextTry: null, since: problem.since }));
    status = 200;
    await one.post('retry');
    await one.until((shown) => expect(shown).toMatchObject({ state: 'paid', problem: null }));
    expect(new Set(charge.calls.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
    expect([charge.calls.length, await listed()]).toEqual([3, []]);
  });
});

test('an endpoint that hangs takes no more than its share of the slots, and loses no call', async () => {
  const recovered = gate();
  const hanging = bench.endpoints.add(() => recovered.opened.then(() => undefined));
  // Endpoints are told apart by their origin.
  const healthy = bench.endpoints.add().url.replace('127.0.0.1', 'localhost');
  const { name } = await bench.define(order(hanging.url, healthy));
  const [other, ...orders] = Array.from({ length: 21 }, (_, n) => instanceOn(bench.service, name, `o${n}`));
  await Promise.all(orders.map((each) => each.create().then(() => each.send('pay'))));
  await other.create().then(() => other.send('cancel'));
  await other.until(({ state }) => expect(state).toBe('refunded'));
  await eventually(() => expect(hanging.calls).toHaveLength(8));
  recovered.open();
  for (const each of orders) await each.until(({ state }) => expect(state).toBe('paid'));
  expect(hanging.calls.map(({ body }) => body.attempt)).toEqual(orders.map(() => 1));
});
