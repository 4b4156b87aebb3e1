// A function app that lets a test drive the engine directly: POST /call runs one client method.
import { setTimeout as sleep } from 'node:timers/promises';
import { app } from '@azure/functions';
import * as df from 'durable-functions';

const extraInputs = [df.input.durableClient()];
const list = (key) => new df.EntityId('list', key);
const seen = { activities: {}, bounces: 0, ticks: 0, overlaps: 0, opened: [] };

async function gate(name) {
  while (!seen.opened.includes(name)) await sleep(50);
}

const operations = {
  add: (entity, { item }) => entity.setState([...entity.getState(() => []), item]),
  forward: (entity, { to, item }) => entity.signalEntity(list(to), 'add', { item }),
  remove: (entity) => entity.destructOnExit(),
  hold: (_entity, { until }) => gate(until),
  bounce(entity, { to }) {
    seen.bounces++;
    entity.setState(entity.getState(() => 0) + 1);
    entity.signalEntity(list(to), 'bounce', { to: entity.entityKey });
  },
  throw() {
    throw new Error('broken');
  },
  crowd(entity, { size }) {
    for (let key = 0; key < size; key++) entity.signalEntity(list(`c${key}`), 'bounce', { to: `c${key}` });
  },
  note: (entity, { asked }) => entity.setState(seen.bounces - asked),
  misaddress: (entity) => entity.signalEntity(new df.EntityId('nobody', 'x'), 'add', {}),
};

df.app.entity('list', {
  extraInputs,
  handler: async ({ df: entity }) => operations[entity.operationName](entity, entity.getInput()),
});

df.app.activity('work', {
  extraInputs,
  async handler({ name, until, fail, result }) {
    seen.activities[name] = (seen.activities[name] ?? 0) + 1;
    if (until) await gate(until);
    if (fail) throw new Error(fail);
    return result;
  },
});

df.app.orchestration('script', function* ({ df: run }) {
  const results = [];
  for (const step of run.getInput()) {
    if (step.sleep) yield run.createTimer(new Date(run.currentUtcDateTime.getTime() + step.sleep));
    if (step.add) run.signalEntity(list(step.add), 'add', { item: step.item });
    if (step.throw) throw new Error(step.throw);
    if (step.event) yield run.waitForExternalEvent(step.event);
    try {
      if (step.work) results.push(yield run.callActivity('work', step.work));
    } catch (error) {
      results.push(error.message);
    }
  }
  return results;
});

app.timer('tick', {
  schedule: '* * * * * *',
  extraInputs,
  async handler() {
    if (seen.ticks++ === 0) await gate('tick');
    else if (!seen.opened.includes('tick')) seen.overlaps++;
  },
});

const calls = {
  signal: (client, key, operation, input) => client.signalEntity(list(key), operation, input),
  /** Signals that many entities, a thousand at once. Gives how many signals were taken. */
  async flood(client, count, operation, input) {
    let taken = 0;
    for (let first = 0; first < count; first += 1000) {
      const keys = Array.from({ length: Math.min(1000, count - first) }, (_, index) => `f${first + index}`);
      const sent = await Promise.allSettled(
        keys.map((key) => client.signalEntity(list(key), operation, input)),
      );
      taken += sent.filter(({ status }) => status === 'fulfilled').length;
    }
    return taken;
  },
  read: (client, key) => client.readEntityState(list(key)),
  start: (client, input, instanceId) => client.startNew('script', { input, instanceId }),
  status: (client, id) => client.getStatus(id),
  statuses: (client, runtimeStatus) => client.getStatusBy({ runtimeStatus }),
  purge: (client, runtimeStatus) =>
    client.purgeInstanceHistoryBy({ createdTimeFrom: new Date(0), runtimeStatus }),
  suspend: (client, id) => client.suspend(id, 'no reason'),
  async page(client, path, token) {
    const { data, headers } = await client.axiosInstance.get(client.clientData.rpcBaseUrl + path, {
      headers: token ? { 'x-ms-continuation-token': token } : {},
    });
    return { items: data, token: headers['x-ms-continuation-token'] };
  },
  note: (client, key) => client.signalEntity(list(key), 'note', { asked: seen.bounces }),
  seen: () => seen,
  open: (_client, name) => seen.opened.push(name),
  hold(_client, name) {
    seen.held = (seen.held ?? 0) + 1;
    return gate(name);
  },
};

app.http('http', {
  route: '{*path}',
  extraInputs,
  async handler(request, context) {
    const { pathname } = new URL(request.url);
    if (pathname === '/health') return { jsonBody: {} };
    if (pathname === '/size') return { jsonBody: { size: (await request.arrayBuffer()).byteLength } };
    const [name, ...args] = await request.json();
    try {
      return {
        jsonBody: {
          result: await calls[name](df.getClient(context), ...args.map((arg) => arg ?? undefined)),
        },
      };
    } catch (error) {
      return { jsonBody: { error: `${error.name}: ${error.message}` } };
    }
  },
});
