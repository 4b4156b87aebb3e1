import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TableClient } from '@azure/data-tables';
import { expect, onTestFinished, test } from 'vitest';
import { idempotentRequestId } from '../../src/runtime/request-sender.js';
import { DRAIN_MS } from '../../src/store/tables/format-lease.js';
import { openTablesStore } from '../../src/store/tables/index.js';
import { NODE, TEST_KEY } from '../fixtures/site.js';
import { startEngine } from '../rig/engine.js';
import type { Azurite } from '../support/azure/azurite.js';
import { succeeds, wholeFeed } from '../support/backup/site.js';
import { folderForTest, serviceForTest } from '../support/host/service.js';
import { httpClient } from '../support/service.js';

const fixtureOf = (format: number) => new URL(`../fixtures/format-${format}-tables/`, import.meta.url);
const TICKETS = '/api/machines/ticket/instances';
const env = { STATEHOUSE_ENCRYPTION_KEY: TEST_KEY, STATEHOUSE_VERDICT_WAIT: '60s' };

/** A later format holds only our own tables. The engine's are those of format 1. */
async function load(format: number, { connectionString }: Azurite) {
  for (const file of readdirSync(fixtureOf(1))) {
    const folder = fixtureOf(file.startsWith('StatehouseHub') ? 1 : format);
    const table = TableClient.fromConnectionString(connectionString, file.replace('.jsonl', ''), {
      allowInsecureConnection: true,
    });
    await table.createTable();
    for (const line of readFileSync(new URL(file, folder), 'utf8').trimEnd().split('\n'))
      await table.createEntity(JSON.parse(line));
  }
  // A clock of its own spares the wait for workers of the older release.
  const open = (ahead: number) =>
    openTablesStore({ AzureWebJobsStorage: connectionString }, { now: () => Date.now() + ahead });
  if (format === 1) await expect(open(0)).rejects.toThrow('is being migrated to format');
  const store = await open(DRAIN_MS + 1000);
  expect(await store.getVerdict('ticket', 'a', idempotentRequestId('once'))).toMatchObject({
    body: { ok: true },
  });
}

test.each([1, 2])('tables of format %i open whole, and can be exported', async (format) => {
  const rig = await startEngine({ env, prepare: (azurite) => load(format, azurite) });
  onTestFinished(rig.stop);
  const http = httpClient(rig.url, { 'x-openstack-ironic-api-version': 'latest' });
  const ids = async (query: string) =>
    (await http.get(`${TICKETS}?${query}`)).body.items.map(({ id }: any) => id).join('');
  const queries = [
    '',
    'state=waiting',
    'label=team=red',
    'state=open,waiting&label=team=blue',
    'state=closed',
  ];
  expect(await Promise.all(queries.map(ids))).toEqual(['abc', 'ab', 'ac', 'b', '']);
  expect((await http.get(`${TICKETS}/b`)).body.data.text).toBe('long '.repeat(2000));
  expect((await http.get('/v1/nodes/server-1')).body).toMatchObject({
    uuid: NODE,
    driver_info: { redfish_password: '******' },
  });
  expect((await http.get('/v1/nodes/server-1/ports')).body.ports).toMatchObject([
    { address: '52:54:00:00:00:01' },
  ]);
  expect((await http.post('/v1/nodes', { name: 'server-1', driver: 'fake-hardware' })).status).toBe(409);

  expect(
    (await http.post(`${TICKETS}/a/events`, { event: 'ask' }, { 'idempotency-key': 'once' })).body.version,
  ).toBe(2);
  expect((await http.post(`${TICKETS}/a/events`, { event: 'close' })).body.version).toBe(3);
  expect(await Promise.all(['state=waiting', 'state=closed'].map(ids))).toEqual(['b', 'a']);
  const feed = await wholeFeed(rig.url);
  expect(feed.filter(({ machine }) => machine === 'ticket').map(({ id, event }) => `${id} ${event}`)).toEqual(
    [
      ...['a create', 'a ask', 'a close', 'b create', 'b ask', 'c create'],
      ...['gone create', 'gone close', 'gone delete'],
    ],
  );

  const file = join(folderForTest(), 'site.jsonl.gz');
  await succeeds(rig.url, 'export', '--live', file);
  const copy = await serviceForTest({ env });
  await succeeds(copy.url, 'restore', file);
  expect([await wholeFeed(copy.url), (await copy.get(TICKETS)).text]).toEqual([
    feed,
    (await http.get(TICKETS)).text,
  ]);
});
