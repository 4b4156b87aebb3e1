import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { runJson } from '../../support/core/cli.js';
import { startEngine } from '../../support/embedded-engine.js';
import { eventually, httpClient } from '../../support/service.js';

const machines = fileURLToPath(new URL('../../support/core/machines.mjs', import.meta.url));
const PUPPETS = '/api/machines/puppet/instances';

async function start(onTestFinished, env = {}) {
  const engine = await startEngine({ machines, env });
  onTestFinished(engine.stop);
  return { engine, http: httpClient(engine.url) };
}

test.concurrent('a lost index is rebuilt from the entities, unique values included', async ({
  onTestFinished,
}) => {
  const { engine, http } = await start(onTestFinished);
  await Promise.all(
    Array.from({ length: 230 }, (_, i) => http.post(PUPPETS, { id: `p${i}`, data: { name: `n${i}` } })),
  );
  await http.delete(`${PUPPETS}/p0`);
  const before = (await http.get(`${PUPPETS}?limit=1000`)).body.items.map(({ updatedAt, ...rest }) => rest);

  await engine.process().end('SIGTERM');
  const database = new Database(
    join(engine.data, readdirSync(engine.data).find((file) => /\.(db|sqlite)$/.test(file))!),
  );
  database.exec("DELETE FROM instances; DELETE FROM labels; DELETE FROM records WHERE collection = 'claims'");
  database.close();
  await engine.restart();
  expect((await http.get(`${PUPPETS}/p1`)).status).toBe(404);

  expect(await runJson(engine.url, 'reindex')).toEqual({
    code: 0,
    output: { examined: 229, changed: 229, failures: [] },
  });
  expect((await http.get(`${PUPPETS}?limit=1000`)).body.items).toMatchObject(before);
  expect((await http.post(PUPPETS, { data: { name: 'n1' } })).status).toBe(409);
});

test.concurrent('after a rotation the old key is no longer needed; before it, its loss is reported', async ({
  onTestFinished,
}) => {
  const [old, next] = [randomBytes(32).toString('base64'), randomBytes(32).toString('base64')];
  const { engine, http } = await start(onTestFinished, { STATEHOUSE_ENCRYPTION_KEY: old });
  await http.post(PUPPETS, { id: 'a', data: { password: 'first secret' } });
  await http.post(PUPPETS, { id: 'b' });

  const refusal = await engine.restart({ STATEHOUSE_ENCRYPTION_KEY: next }).catch(String);
  const [, lost] = /puppet\/a has a secret.*STATEHOUSE_LOST_KEYS=(\w+)/.exec(refusal!)!;
  await engine.restart({ STATEHOUSE_LOST_KEYS: lost });
  expect(await runJson(engine.url, 'rotate-key')).toMatchObject({
    code: 8,
    output: {
      failures: [
        { place: 'puppet/a', detail: expect.stringContaining('STATEHOUSE_ENCRYPTION_KEY does not hold') },
      ],
    },
  });

  await engine.restart({ STATEHOUSE_ENCRYPTION_KEY: `${next}, ${old}`, STATEHOUSE_LOST_KEYS: '' });
  expect(await runJson(engine.url, 'rotate-key')).toMatchObject({ code: 0, output: { changed: 1 } });
  await engine.restart({ STATEHOUSE_ENCRYPTION_KEY: next });
  expect(await runJson(engine.url, 'rotate-key')).toMatchObject({
    code: 0,
    output: { changed: 0, failures: [] },
  });
  expect((await http.get(`${PUPPETS}/a`)).body).toMatchObject({ version: 1, data: { password: '******' } });
});

test.concurrent('history past its retention goes, from the feed too, and the instance stays', async ({
  onTestFinished,
}) => {
  const sweepOften = { STATEHOUSE_SWEEP_SCHEDULE: '* * * * * *' };
  const { engine, http } = await start(onTestFinished, sweepOften);
  const versions = async (path) => (await http.get(path)).body.items.map(({ version }) => version);
  await http.post(PUPPETS, { id: 'a' });
  await http.post(`${PUPPETS}/a/events`, { event: 'rename', data: { name: 'old' } });
  expect(await versions(`${PUPPETS}/a/history`)).toEqual([1, 2]);
  expect(await versions('/api/feed')).toEqual([1, 2]);

  await engine.restart({ STATEHOUSE_HISTORY_RETENTION: '1s' });
  await eventually(async () => expect(await versions(`${PUPPETS}/a/history`)).toEqual([]));
  expect(await versions('/api/feed')).toEqual([]);
  expect((await http.get(`${PUPPETS}/a`)).body).toMatchObject({ version: 2, data: { name: 'old' } });

  await engine.restart({ STATEHOUSE_HISTORY_RETENTION: '1h' });
  await http.post(`${PUPPETS}/a/events`, { event: 'rename', data: { name: 'new' } });
  expect(await versions(`${PUPPETS}/a/history`)).toEqual([3]);
});
