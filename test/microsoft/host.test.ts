// What the Functions host and Azure Storage do, and the embedded host does not.

import { afterAll, beforeAll, expect, test } from 'vitest';
import { entityKey } from '../../src/runtime/address.js';
import { PURGES } from '../../src/runtime/durable/purges.js';
import { wrap } from '../../src/runtime/operations.js';
import { openTablesStore } from '../../src/store/tables/index.js';
import { type Rig, startEngine } from '../rig/engine.js';
import { type Endpoints, startEndpoints } from '../support/machines/endpoint.js';
import { caller, ticket } from '../support/machines/samples.js';
import { eventually, httpClient } from '../support/service.js';

const TICKETS = '/api/machines/ticket/instances';
let rig: Rig;
let http: ReturnType<typeof httpClient>;
let endpoints: Endpoints;

beforeAll(async () => {
  const env = {
    STATEHOUSE_SWEEP_SCHEDULE: '*/2 * * * * *',
    STATEHOUSE_PURGE_ENTITIES_AFTER: '4s',
    STATEHOUSE_VERDICT_WAIT: '60s',
  };
  [rig, endpoints] = await Promise.all([startEngine({ env }), startEndpoints()]);
  http = httpClient(rig.url);
  await http.put('/api/machines/ticket', ticket);
});
afterAll(async () => {
  endpoints.close();
  await rig.stop();
});

const crashes = () => rig.logs().split('The Node worker exited').length - 1;
/** The request may be the one that the crash takes. */
const reaches = (path: string, state: string) =>
  eventually(async () => expect((await http.get(path)).body.state).toBe(state));

test('a body in chunks does not arrive, and nothing is done without it', async () => {
  const body = new Blob(['{"id":"chunked"}']).stream();
  const answer = await fetch(rig.url + TICKETS, { method: 'POST', body, duplex: 'half' });
  expect([answer.status, await answer.json()]).toMatchObject([411, { code: 'length-required' }]);
  expect((await http.get(TICKETS)).body.items).toEqual([]);
});

test.each(['alarm_v1', 'hook_v2', 'run_hook_v1', 'instance'])(
  'work goes on after Node has died during %s',
  async (name) => {
    const { url, calls } = endpoints.add(() => ({ body: { event: 'accept' } }));
    const machine = caller(url);
    const waiting = { timeout: { after: '1s', event: 'call' } };
    const path = `/api/machines/${name.replaceAll('_', '-')}`;
    await http.put(path, {
      ...machine,
      initial: 'waiting',
      states: { ...machine.states, waiting },
      transitions: [...machine.transitions, { from: 'waiting', event: 'call', to: 'calling' }],
    });
    const before = crashes();
    await rig.crashDuring(name);
    await http.post(`${path}/instances`, { id: 'a' });
    await reaches(`${path}/instances/a`, 'yes');
    expect([crashes() - before, calls.length]).toEqual([1, 1]);
  },
);

test('an entity that has ended is purged, unless its id is used again first', async () => {
  const store = await openTablesStore({ AzureWebJobsStorage: rig.azurite.connectionString });
  const keyOf = (id: string) => entityKey({ machine: 'ticket', id });
  const engine = httpClient(rig.engineUrl());
  const isKept = async (id: string) => (await engine.get(`instances/@instance@${keyOf(id)}`)).status !== 404;
  await http.post(TICKETS, { id: 'alive' });
  // A stray alarm leaves an entity with no state at once, as a deletion does after an hour.
  for (const id of ['gone', 'reused', 'late'])
    await engine.post(`entities/instance/${keyOf(id)}?op=wake`, wrap({ op: 'wake', at: 0 }));
  await eventually(async () => expect(await isKept('gone')).toBe(true));

  await eventually(async () => expect(await store.getRecord(PURGES, keyOf('reused'))).toBeDefined());
  expect((await http.post(TICKETS, { id: 'reused' })).status).toBe(201);
  expect(await store.getRecord(PURGES, keyOf('reused'))).toBeUndefined();
  await eventually(async () => expect([await isKept('gone'), await isKept('late')]).toEqual([false, false]));
  await eventually(async () => expect(await store.getRecord(PURGES, keyOf('late'))).toBeUndefined());

  // As a sweep leaves it that dies in the middle of a purge. It is found again only when it is due.
  await store.insertRecord(PURGES, keyOf('late'), { format: 1, announcedAt: Date.now(), hasBegun: true });
  expect((await http.post(TICKETS, { id: 'late' })).status).toBe(503);
  await eventually(async () => expect((await http.post(TICKETS, { id: 'late' })).status).toBe(201));

  // As if it had been announced just before it came back to life.
  await store.insertRecord(PURGES, keyOf('alive'), { format: 1, announcedAt: Date.now() });
  await eventually(async () => expect(await store.getRecord(PURGES, keyOf('alive'))).toBeUndefined());
  for (const id of ['alive', 'reused', 'late'])
    expect((await http.post(`${TICKETS}/${id}/events`, { event: 'close' })).body.state).toBe('closed');
});
