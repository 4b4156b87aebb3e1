import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { instanceOn, order } from '../../support/core/orders.js';
import { SECRET } from '../../support/machines/endpoint.js';
import { idsUpTo } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';
import { fsm } from '../build.js';
import { DAY, MINUTE } from '../clock.js';
import { onVirtualClock, type VirtualService } from '../virtual-service.js';

const HOUR = 60 * MINUTE;
const scenario = (name: string, body: (service: VirtualService) => Promise<void>) =>
  test(name, () => onVirtualClock({}, body));

async function orderOn(service: VirtualService, serve = () => ({ status: 200 }), hook = {}) {
  const url = service.network.add('shop', { serve });
  await service.put('/api/machines/order', order(url, url, hook));
  return instanceOn(service, 'order', 'x');
}

const machineWith = (name: string, commands: object, fields = {}) =>
  fsm.buildMachine({
    name,
    initial: 'on',
    states: { on: { stable: true } },
    transitions: [],
    commands,
    ...fields,
  } as any);

const running = ({ orchestrations }: VirtualService) =>
  [...orchestrations.values()].filter(({ status }) => status === 'Running');

scenario('an event after the deadline loses, even if the alarm never comes', async (service) => {
  const x = await orderOn(service);
  await x.create();
  await service.idle();
  for (const run of running(service)) run.status = 'Failed';
  service.moveClock(2 * HOUR);
  expect((await x.send('pay')).body).toMatchObject({ status: 409, state: 'expired' });
});

scenario('an id can be used again after the clock has been put back', async (service) => {
  const x = await orderOn(service);
  service.moveClock(3 * HOUR);
  await x.create();
  await service.delete(x.path);
  await service.sleep(HOUR + MINUTE);
  expect(service.entity('order~x')).toBeUndefined();
  service.moveClock(-3 * HOUR);
  expect((await x.create({ life: 2 })).status).toBe(201);
  expect((await x.show()).data).toEqual({ life: 2 });
});

scenario("a deleted instance's distant alarm and sleeping hook go with it", async (service) => {
  const states = { on: { timeout: { after: '3d', event: 'nap' } } };
  const nap = (step) => step.runHook('wake', undefined, { after: '2d' });
  service.deploy(machineWith('sleeper', { nap }, { states, hooks: { wake: () => fsm.done() } }));
  const x = instanceOn(service, 'sleeper', 'x');
  await x.create().then(() => x.send('nap'));
  await service.idle();
  expect(running(service)).toHaveLength(2);
  await service.delete(x.path);
  await service.sleep(HOUR + MINUTE);
  expect(running(service)).toEqual([]);
});

scenario('the next hook starts even if a superseded call never reports', async (service) => {
  const x = await orderOn(service, () => ({ status: 200 }), { timeout: '20s' });
  await x.create();
  const stuck = new Promise<never>(() => {});
  let calls = 0;
  service.network.add('shop', { serve: () => (calls++ === 0 ? stuck : { status: 200 }) });
  await x.send('pay');
  await eventually(() => expect(calls).toBe(1));
  for (const run of running(service)) if (run.name.startsWith('hook')) run.status = 'Terminated';
  await x.send('cancel');
  await x.until(({ state }) => expect(state).toBe('refunded'));
});

scenario("a failing store neither uses up a hook's attempts nor starts them afresh", async (service) => {
  const attempts: number[] = [];
  const x = await orderOn(service, undefined, { retry: { attempts: 3, delay: '10s' } });
  service.network.add('shop', { serve: ({ body }) => attempts.push(body.attempt) && { status: 500 } });
  await x.create().then(() => x.send('pay'));
  await x.until(({ hook }) => expect(hook.attempt).toBe(2));
  service.failStore((method) => method === 'getInstance');
  await service.sleep(2 * MINUTE);
  service.failStore(() => false);
  await service.sleep(2 * MINUTE);
  expect([attempts, (await x.show()).problem.nextTry]).toEqual([[1, 2, 3], null]);
});

scenario('a hook whose key is missing waits for it', async (service) => {
  const x = await orderOn(service, undefined, { retry: { attempts: 1 } });
  await x.create();
  await service.put('/api/subscriptions/audit', { url: 'https://shop.invalid', secret: SECRET });
  const key = process.env.STATEHOUSE_ENCRYPTION_KEY!;
  service.restart({ STATEHOUSE_ENCRYPTION_KEY: randomBytes(32).toString('base64') });
  const refusal = await service.get('/health');
  const [, STATEHOUSE_LOST_KEYS] = /STATEHOUSE_LOST_KEYS=(\w+)/.exec(refusal.text)!;
  expect(refusal.status).toBe(503);

  service.restart({ STATEHOUSE_LOST_KEYS });
  await x.send('pay');
  await service.sleep(10 * MINUTE);
  expect(await x.show()).toMatchObject({
    hook: { attempt: 1 },
    problem: { cause: expect.stringContaining('does not hold') },
  });
  expect((await service.get('/api/subscriptions/audit')).body.status).toMatchObject({
    state: 'failing',
    lastError: expect.stringContaining('does not hold'),
  });
  service.restart({ STATEHOUSE_ENCRYPTION_KEY: key });
  await x.post('retry');
  await x.until(({ state }) => expect(state).toBe('paid'));
});

scenario('text that only looks sealed stays text, and does not block a rotation', async (service) => {
  const text = `sealed:v1:0123abcd:${'a'.repeat(50)}`;
  const hooks = { open: ({ data, openSecret }) => fsm.done('opened', openSecret(data.password) === text) };
  const opened = (step) => step.update({ same: step.payload });
  service.deploy(
    machineWith(
      'safe',
      { opened },
      { secrets: ['password'], hooks, onCreate: (step) => step.runHook('open') },
    ),
  );
  const x = instanceOn(service, 'safe', 'x');
  await x.create({ note: text, password: text });
  await x.until(({ data }) => expect(data).toEqual({ note: text, password: '******', same: true }));

  const next = randomBytes(32).toString('base64');
  service.restart({ STATEHOUSE_ENCRYPTION_KEY: `${next},${process.env.STATEHOUSE_ENCRYPTION_KEY}` });
  expect((await service.post('/api/maintenance/reseal', {})).body).toMatchObject({
    changed: 1,
    failures: [],
  });
  service.restart({ STATEHOUSE_ENCRYPTION_KEY: next });
  expect((await x.show()).data.note).toBe(text);
});

scenario('a body that the host has lost gets 411, and changes nothing', async (service) => {
  await orderOn(service);
  for (const path of ['/api/machines/order/migrations', '/api/machines/order/instances', '/v1/chassis'])
    expect((await service.post(path, undefined, { 'transfer-encoding': 'chunked' })).status).toBe(411);
  expect(service.store.allRows()).toEqual([]);
});

scenario('parked messages leave the entity small, and arrive in order once they can', async (service) => {
  const hear = (step) =>
    step.update({ heard: step.payload === (step.data.heard ?? 0) ? step.payload + 1 : -1 });
  const inbox = machineWith('inbox', { hear });
  const tell = (step) =>
    idsUpTo(100).map((_, n) => step.send({ machine: 'inbox', id: 'x' }, 'hear', step.payload.from + n));
  const sender = machineWith('sender', { tell });
  service.deploy(inbox, sender);
  const [x, from] = [instanceOn(service, 'inbox', 'x'), instanceOn(service, 'sender', 'x')];
  await Promise.all([x.create(), from.create()]);
  service.deploy(sender);
  for (let n = 0; n < 1100; n += 100) await from.send('tell', { from: n });
  await service.sleep(MINUTE);
  // `early` holds those of the first hundred that overtook the very first.
  expect(JSON.stringify({ ...JSON.parse(service.entity('inbox~x')!), early: [] }).length).toBeLessThan(
    40_000,
  );

  service.deploy(inbox, sender);
  expect((await x.send('hear')).body).toMatchObject({
    status: 503,
    detail: expect.stringContaining('1100 events are waiting'),
  });
  await x.post('retry');
  await x.until((shown) => expect(shown).toMatchObject({ data: { heard: 1100 }, problem: null }));
  await service.idle();
  expect(service.store.allRecords('spilled')).toEqual([]);
});

scenario('a parent forgets the children that have had its messages', async (service) => {
  const brood = (step) =>
    idsUpTo(200).map((id) => step.spawn({ machine: 'child', id: `${step.payload.n}-${id}` }));
  service.deploy(machineWith('parent', { brood }), machineWith('child', {}));
  const x = instanceOn(service, 'parent', 'x');
  await x.create();
  await Promise.all(idsUpTo(7).map((n) => x.send('brood', { n })));
  await service.sleep(MINUTE);
  expect(service.store.allRows()).toHaveLength(1401);
  expect(service.entity('parent~x')!.length).toBeLessThan(8000);
  await service.sleep(DAY / 2);
  expect(running(service)).toEqual([]);
});
