import { expect, test } from 'vitest';
import { useService } from '../../support/machines/bench.js';
import { faultsIn } from '../../support/machines/charts.js';
import type { Reply } from '../../support/machines/endpoint.js';
import { all } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';

// Webhooks for APIs that know nothing of us.

const bench = useService();

const definition = (hook: object, more = {}) => ({
  initial: 'calling',
  states: { calling: { hook: 'call' }, yes: {}, no: {}, failed: {} },
  transitions: [
    { from: 'calling', event: 'accept', to: 'yes' },
    { from: 'calling', event: 'decline', to: 'no' },
    { from: 'calling', event: 'fail', to: 'failed' },
  ],
  hooks: { call: { onSuccess: 'accept', retry: { delay: '10ms' }, ...hook } },
  ...more,
});

/** Makes one call, and gives the instance once nothing is at work. */
async function call({ path = '', ...hook }: any, replies: Reply[], data = {}, more = {}) {
  const endpoint = bench.endpoints.add((_, earlier) => replies[earlier.length] ?? replies.at(-1));
  const machine = await bench.define(definition({ url: endpoint.url + path, ...hook }, more));
  await machine.create({ id: 'one', data });
  const settled = () =>
    eventually(async () => {
      const instance = await machine.get('one');
      expect(instance.hook).toBeNull();
      return instance;
    });
  return { ...(await settled()), calls: endpoint.calls, machine, settled };
}

test.concurrent('a repeated call has the same key and body, and only what is saved is taken from its answer', async () => {
  const hook = {
    method: 'put',
    body: { cents: 'round(data.amount * 100)', at: 'now', tags: ["'a'", 1, null] },
    save: { paymentId: 'answer.data.id' },
  };
  const answer = { event: 'decline', data: { id: 'p1', amount: 0 } };
  const { state, data, calls } = await call(hook, [{ status: 503 }, { body: answer }], { amount: 19.99 });
  expect([state, data]).toEqual(['yes', { amount: 19.99, paymentId: 'p1' }]);
  expect(calls[0]).toMatchObject({
    method: 'PUT',
    body: { cents: 1999, tags: ['a', 1, null] },
    headers: { 'idempotency-key': expect.any(String) },
  });
  expect(calls[1].body).toEqual(calls[0].body);
  expect(calls[1].headers['idempotency-key']).toBe(calls[0].headers['idempotency-key']);
  expect(calls[0].headers).not.toHaveProperty('webhook-signature');
});

test.concurrent('an unsigned call with no body does not give the instance away', async () => {
  expect((await call({ method: 'POST' }, [{}], { amount: 1 })).calls[0].body).toBe('');
});

test.concurrent('a body is sent as a form if the header says so', async () => {
  const headers = { 'Content-Type': 'application/x-www-form-urlencoded' };
  const { calls } = await call({ headers, body: { note: 'data.note', items: [{ n: 2 }] } }, [{}], {
    note: 'a&b=ü',
  });
  expect([...new URLSearchParams(calls[0].body)]).toEqual([
    ['note', 'a&b=ü'],
    ['items[0][n]', '2'],
  ]);
});

test.concurrent('a value in the URL stays one value', async () => {
  const hook = { method: 'GET', path: '/{{ data.name }}/x?q={{ data.name }}' };
  const { calls } = await call(hook, [{}], { name: '../a?b#c@d é&' });
  expect(calls[0].url.replace(/^\/[^/]*/, '')).toBe(
    '/..%2Fa%3Fb%23c%40d%20%C3%A9%26/x?q=..%2Fa%3Fb%23c%40d%20%C3%A9%26',
  );
  for (const name of ['..', '', null, ['a']]) {
    const refused = await call(hook, [{}], { name });
    expect([refused.state, refused.calls, refused.problem?.cause]).toEqual([
      'calling',
      [],
      expect.stringContaining('cannot stand in the URL'),
    ]);
  }
});

test.concurrent.each([
  [402, 'no'],
  [404, 'yes'],
  [202, 'calling'],
  [429, 'failed'],
])('the status %d leads to %s', async (status, expected) => {
  const { state, machine } = await call(
    { onStatus: { 402: 'decline', '4XX': 'accept' }, retry: { attempts: 1 } },
    [{ status, body: 'no funds' }],
  );
  expect(state).toBe(expected);
  if (status === 402)
    expect((await all(machine.history('one'))).at(-1)?.error).toContain('answered 402: no funds');
});

test.concurrent('an answer that cannot be saved is a problem, and a retry keeps its key', async () => {
  const replies = [{ body: '{"id": 12345678901234567890}' }, { body: { other: 1 } }, { body: { id: 'p1' } }];
  const { state, problem, calls, machine, settled } = await call(
    { save: { paymentId: 'answer.id' } },
    replies,
  );
  expect([state, problem?.cause]).toEqual([
    'calling',
    expect.stringMatching(/its work may be done.*It was 12345678901234567890/),
  ]);
  await machine.retry('one');
  expect((await settled()).problem?.cause).toContain('"answer.id" failed: No such key: id');
  await machine.retry('one');
  expect((await settled()).data).toEqual({ paymentId: 'p1' });
  expect(new Set(calls.map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
});

test.concurrent('"when" succeeds with no call', async () => {
  expect(await call({ method: 'POST', when: 'has(data.paymentId)' }, [{}])).toMatchObject({
    state: 'yes',
    calls: [],
  });
});

test.concurrent('a secret reaches the API that it is for, and nothing else', async () => {
  const secrets = { secrets: ['pin', 'token'] };
  const hook = { body: { pin: 'data.pin' }, save: { token: 'answer.token' } };
  const saved = await call(hook, [{ body: { token: 'planted-token' } }], { pin: 'planted-pin' }, secrets);
  const echoed = await call(hook, [{ status: 400, body: 'bad pin x7#q' }], { pin: 'x7#q' }, secrets);
  expect([saved.calls[0].body, saved.data]).toEqual([
    { pin: 'planted-pin' },
    { pin: '******', token: '******' },
  ]);
  expect((await all(echoed.machine.history('one'))).at(-1)?.error).toContain('bad pin ******');
  expect(`${await bench.service.storedBytes()}${bench.service.logs()}`).not.toMatch(/planted-|x7#q/);
});

test.each([
  [{ url: 'https://{{ data.host }}/x' }, /cannot change the host/],
  [{ url: 'https://example.com{{ data.path }}' }, /cannot change the host/],
  [{ url: 'https://example.com/{data.id}', method: 'GET' }, /double braces/],
  [{ url: 'https://example.com/{{ dta.id }}' }, /did you mean "data"/],
  [{ method: 'GET', body: { a: 1 } }, /a GET has no body/],
  [{ method: 'FETCH' }, /one of GET, POST/],
  [{ method: 'GET', headers: { Authorization: '{{ data.token }}' } }, /fixed text/],
  [{ onStatus: { 40: 'accept' } }, /not a status/],
  [{ onStatus: { 402: 'declin' } }, /did you mean "decline"/],
  [{ body: 1, headers: { 'content-type': 'text/xml' } }, /names neither/],
  [{}, /give a signing secret.*"method" or a "body"/],
])('%j is refused when it is defined', (hook, cause) => {
  expect(faultsIn(JSON.stringify(definition({ url: 'https://example.com', ...hook })))).toContainEqual(
    expect.stringMatching(cause),
  );
});

const cancellable = {
  transitions: [...definition({}).transitions, { from: 'calling', event: 'cancel', to: 'no' }],
};

test.concurrent.each<[string, Reply, object, boolean]>([
  ['between tries', { status: 503 }, { delay: '1h' }, true],
  ['after a lost answer', { drop: true }, { delay: '1h' }, true],
  ['as a problem', { body: '<html>' }, {}, true],
  ['after a clear no', { status: 429 }, { delay: '1h' }, false],
])(
  'a write that is cancelled %s leaves a problem if it may have taken effect',
  async (_, reply, retry, isInDoubt) => {
    const endpoint = bench.endpoints.add(() => reply);
    const machine = await bench.define(
      definition({ url: endpoint.url, save: { id: 'answer.id' }, retry }, cancellable),
    );
    await machine.create({ id: 'one' });
    await eventually(async () => expect((await machine.get('one')).problem).not.toBeNull());
    const { problem } = await machine.send('one', 'cancel');
    expect(problem).toEqual(
      isInDoubt
        ? expect.objectContaining({ kind: 'answer', cause: expect.stringContaining('may have taken effect') })
        : null,
    );
    await expect(machine.retry('one')).rejects.toThrow(/no work to retry|no problem/);
  },
);

test.concurrent('a doubt stays with the failure event, and ends when an open repeat answers', async () => {
  expect(await call({ method: 'POST', retry: { attempts: 1 } }, [{ status: 500 }])).toMatchObject({
    state: 'failed',
    problem: { kind: 'answer' },
  });

  let release!: (reply: Reply) => void;
  const endpoint = bench.endpoints.add((_, earlier) =>
    earlier.length === 0 ? { status: 503 } : new Promise((resolve) => (release = resolve)),
  );
  const machine = await bench.define(
    definition({ url: endpoint.url, save: { id: 'answer.id' } }, cancellable),
  );
  await machine.create({ id: 'one' });
  await eventually(() => expect(endpoint.calls).toHaveLength(2));
  expect((await machine.send('one', 'cancel')).problem).not.toBeNull();
  release({ body: { id: 'p1' } });
  await eventually(async () =>
    expect(await machine.get('one')).toMatchObject({ data: { id: 'p1' }, problem: null }),
  );
});

test.concurrent.each([
  ['waits for its next try', { status: 503 }],
  ['is a problem', { body: {} }],
])('a hook that is renamed while it %s keeps its key', async (_, reply) => {
  const endpoint = bench.endpoints.add((_, earlier) =>
    earlier.length === 0 ? reply : { body: { id: 'p1' } },
  );
  const first = definition({ url: endpoint.url, save: { id: 'answer.id' }, retry: { delay: '1h' } });
  const machine = await bench.define(first);
  await machine.create({ id: 'one' });
  await eventually(async () => expect((await machine.get('one')).problem).not.toBeNull());
  await bench.client.define(machine.name, JSON.stringify(first).replaceAll('"call"', '"collect"'));
  await machine.migrate();
  if (!reply.status) await machine.retry('one');
  expect((await machine.waitFor('one', 'yes')).problem).toBeNull();
  expect(new Set(endpoint.calls.map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
});

test.concurrent('a secret that the answer repeats is not saved in the clear', async () => {
  const hook = { body: { card: 'data.card' }, save: { receipt: 'answer' } };
  const { data } = await call(
    hook,
    [{ body: { line: 'Paid by 4242 4242 4242' } }],
    { card: '4242 4242 4242' },
    { secrets: ['card'] },
  );
  expect(data.receipt).toEqual({ line: 'Paid by ******' });
});

test.concurrent("define warns of a child's machine or event that is not there", async () => {
  const child = await bench.define({
    initial: 'a',
    states: { a: {} },
    transitions: [{ from: 'a', event: 'abort', to: 'a' }],
  });
  const states = {
    a: { children: { machine: 'absent' } },
    b: { children: { machine: child.name, cancel: 'abrot' } },
  };
  const { warnings } = await bench.client.define('parent', { initial: 'a', states, transitions: [] });
  expect(warnings.flatMap(({ code, message }) => (code === 'unknown-child' ? message : []))).toEqual([
    'there is no machine "absent" yet',
    `${child.name} has no event "abrot"; did you mean "abort"?`,
  ]);
});
