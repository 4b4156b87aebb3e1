import { randomBytes } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runJson } from '../../support/core/cli.js';
import { instanceOn } from '../../support/core/orders.js';
import { folderForTest, refusal, runBackup, serviceForTest } from '../../support/host/service.js';

const machines = 'test/support/core/shop.mjs';
const newKey = () => randomBytes(32).toString('base64');

test('a wrong key stops the start, for the data of 0.1.0 too', async () => {
  const data = folderForTest();
  cpSync('test/fixtures/format-1', data, { recursive: true });
  expect(await refusal(['--data', data], { STATEHOUSE_ENCRYPTION_KEY: newKey() })).toMatch(
    /sealed with the key \w+, and the service was not given/,
  );
});

test('a backup leaves out a key that a rotation has retired', async () => {
  const service = await serviceForTest({ machines });
  await instanceOn(service, 'inbox', 'x').create({ password: 'first secret' });
  const old = readFileSync(join(service.data, 'encryption.key'), 'utf8').trim();
  await service.restart({ STATEHOUSE_ENCRYPTION_KEY: `${newKey()},${old}` });
  await runJson(service.url, 'rotate-key');
  const copy = folderForTest();
  expect((await runBackup(copy, '--data', service.data)).output).toContain(
    'Keep the keys with these ids yourself',
  );
  expect(readdirSync(copy)).toEqual(['statehouse.db']);
});

test.each(['backup.unfinished', 'statehouse.db.new'])(
  'a backup that ended with only %s is not served, and can be made again',
  async (left) => {
    const service = await serviceForTest({ machines });
    const copy = folderForTest();
    writeFileSync(join(copy, left), 'half');
    expect(await refusal(['--data', copy])).toContain('a backup that was interrupted');
    expect((await runBackup(copy, '--data', service.data)).code).toBe(0);
    expect(readdirSync(copy)).toEqual(['encryption.key', 'statehouse.db']);
  },
);

test("a deleted instance's data is in no later backup", async () => {
  const service = await serviceForTest({ machines });
  for (const id of ['kept', 'gone']) {
    const instance = instanceOn(service, 'inbox', id);
    await instance.create({ name: `${id}-name` }, { 'Idempotency-Key': 'a' });
    await instance.send('beat', { card: `${id}-card` }, { 'Idempotency-Key': 'b' });
  }
  await service.delete('/api/machines/inbox/instances/gone');
  await service.restart();
  const copy = folderForTest();
  await runBackup(copy, '--data', service.data);
  const found = readFileSync(join(copy, 'statehouse.db'), 'latin1').match(/(kept|gone)-(name|card)/g);
  expect(new Set(found)).toEqual(new Set(['kept-name', 'kept-card']));
});

test('after a restore, a reader of the feed takes no new change for one that it has seen', async () => {
  const original = await serviceForTest({ machines });
  await instanceOn(original, 'inbox', 'x').create();
  const copy = folderForTest();
  await runBackup(copy, '--data', original.data);
  await instanceOn(original, 'inbox', 'x').send('hear', { n: 0 });
  const seen = (await original.get('/api/feed')).body;

  const restored = await serviceForTest({ machines, data: copy });
  expect((await restored.get(`/api/feed?cursor=${seen.cursor}`)).body.items).toEqual([]);
  await instanceOn(restored, 'inbox', 'x').send('close');
  const { items } = (await restored.get(`/api/feed?cursor=${seen.cursor}`)).body;
  expect(items).toMatchObject([{ event: 'close', version: 2 }]);
  expect(seen.items.map(({ changeId }) => changeId)).not.toContain(items[0].changeId);
  expect((await restored.get('/api/feed')).body.items[0]).toEqual(seen.items[0]);
});
