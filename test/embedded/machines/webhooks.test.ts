import { describe, expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../../src/client/index.js';
import { useService } from '../../support/machines/bench.js';
import { type Reply, SECRET } from '../../support/machines/endpoint.js';
import { all, caller } from '../../support/machines/samples.js';
import { eventually, startService } from '../../support/service.js';

const bench = useService();

/** Runs one instance against these replies in turn, the last for ever, until its hook has ended. */
async function run(replies: Reply[], hook: object = {}) {
  const endpoint = bench.endpoints.add((_, earlier) => replies[earlier.length] ?? replies.at(-1));
  const machine = await bench.define(caller(endpoint.url, hook));
  await machine.create({ id: 'one', data: { amount: 5 } });
  const instance = await eventually(async () => {
    const found = await machine.get('one');
    expect(found.hook).toBeNull();
    return found;
  });
  const { error } = (await all(machine.history('one'))).at(-1)!;
  return { ...instance, error, calls: endpoint.calls };
}

describe.concurrent('the answer', () => {
  test('picks the event, its target and its data', async () => {
    const { state, data, calls, machine } = await run([
      { body: { event: ' decide ', to: 'no', data: { why: 'late' } } },
    ]);
    expect([state, data]).toEqual(['no', { amount: 5, why: 'late' }]);
    expect(calls).toMatchObject([
      {
        signed: true,
        body: {
          type: 'statehouse.hook',
          hook: 'call',
          machine,
          id: 'one',
          state: 'calling',
          data: { amount: 5 },
        },
      },
    ]);
  });

  test.each([{ status: 204 }, { body: 'ok' }, { body: { data: [1] } }, { body: '\uFEFF{"event": null}' }])(
    'that names no event sends onSuccess: %j',
    async (reply) => {
      const { state, data } = await run([reply], { onSuccess: 'accept' });
      expect([state, data]).toEqual(['yes', { amount: 5 }]);
    },
  );

  test('202 leaves the event to come later, or with Retry-After is asked again', async () => {
    expect((await run([{ status: 202 }], { onSuccess: 'accept' })).state).toBe('calling');
    const pending = { status: 202, headers: { 'Retry-After': '0' } };
    const polled = await run([pending, pending, { body: { event: 'accept' } }], { retry: { attempts: 1 } });
    expect([polled.state, polled.calls.length]).toEqual(['yes', 3]);
  });

  test.each([
    [{ status: 500 }, 3, /answered 500 \(tried 3 times\)/],
    [{ status: 429 }, 3, /answered 429/],
    [{ drop: true }, 3, /connection/],
    [{ status: 402, body: `card\n declined for ${SECRET}` }, 1, /answered 402: card declined for \*{6}$/],
    [{ status: 400, body: 'x'.repeat(5000) }, 1, /answered 400: x{300}…$/],
    [
      { body: '{"data": {"id": 9007199254740993}}' },
      1,
      /data\.id: this number cannot be kept exactly.* It was 9007199254740993/,
    ],
    [{ body: '{"event": "acc' }, 1, /starts as JSON/],
    [{ body: { event: 5 } }, 1, /not valid: event/],
    [{ body: { event: 'accept', data: 'text' } }, 1, /data: must be an object/],
    [{ body: '{"event": "accept", "data": {"__proto__": {}}}' }, 1, /__proto__/],
    [{ body: { event: 'nonsense' } }, 1, /"nonsense" is not an event/],
    [{ body: { event: 'decide' } }, 1, /needs "to"/],
    [{ body: 'x'.repeat(2 ** 21) }, 1, /bytes|large/],
  ])('that is no use ends in the failure event, with its cause (%#)', async (reply, calls, cause) => {
    const ended = await run([reply]);
    expect([ended.state, ended.calls.length]).toEqual(['failed', calls]);
    expect(ended.error).toMatch(cause);
  });
});

test.concurrent('an endpoint that never answers runs out of time', async () => {
  const { url } = bench.endpoints.add(() => new Promise(() => {}));
  const machine = await bench.define(caller(url, { timeout: '50ms' }));
  await machine.waitFor((await machine.create({ id: 'one' })).id, 'failed');
  expect((await all(machine.history('one'))).at(-1)!.error).toMatch(/longer than 50ms/);
});

test.concurrent("a transition's hook gets the event's data, and each run has its own id", async () => {
  const { url, calls } = bench.endpoints.add();
  const machine = await bench.define({
    initial: 'idle',
    states: { idle: {} },
    events: { ping: { accepts: 'count' } },
    transitions: [{ from: 'idle', event: 'ping', to: 'idle', hook: 'tell' }],
    hooks: { tell: { url, secret: SECRET } },
  });
  await machine.create({ id: 'one' });
  for (const count of [1, 2]) {
    await machine.send('one', 'ping', { data: { count } });
    await eventually(() => expect(calls[count - 1].body.input).toEqual({ count }));
  }
  expect(calls[0].headers['webhook-id']).not.toBe(calls[1].headers['webhook-id']);
});

test('with credentials, loopback is refused: as an address at once, and as a name when it is called', async () => {
  const service = await startService({ env: { STATEHOUSE_CREDENTIALS: 'admin:operator:a-long-secret' } });
  onTestFinished(() => service.stop());
  const client = createClient({ url: service.url, user: 'admin', password: 'a-long-secret' });
  const { url, calls } = bench.endpoints.add();
  await expect(client.define('direct', caller(url))).rejects.toThrow(/loopback/);
  await expect(client.subscribe('direct', { url, secret: SECRET })).rejects.toThrow(/loopback/);

  const byName = url.replace('127.0.0.1', 'localhost');
  await client.define('named', caller(byName));
  await client.subscribe('named', { url: byName, secret: SECRET });
  await client.machine('named').create({ id: 'one' });
  await client.machine('named').waitFor('one', 'failed');
  await eventually(async () =>
    expect((await client.subscription('named')).status.lastError).toMatch(/loopback/),
  );
  expect(calls).toEqual([]);
});
