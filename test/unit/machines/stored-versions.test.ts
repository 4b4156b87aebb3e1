import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Secrets } from '../../../src/base/secrets.js';
import { Catalog } from '../../../src/definitions/catalog.js';
import { createOutbound } from '../../../src/net/index.js';
import { openSqliteStore } from '../../../src/store/sqlite/index.js';
import { testMachine } from '../../../src/testing/index.js';
import { temporaryFolder } from '../../support/host/process.js';

test('a definition stored by release 0.1 still compiles, and means the same', async () => {
  const { text, record } = JSON.parse(readFileSync('test/support/machines/stored-by-0.1.json', 'utf8'));
  const folder = temporaryFolder();
  const store = await openSqliteStore(join(folder, 'store.db'));
  onTestFinished(() => store.close().then(() => rmSync(folder, { recursive: true })));
  await store.insertRecord('definitions', 'old/00000001', record);
  const services = {
    secrets: new Secrets([Buffer.alloc(32)]),
    outbound: createOutbound({ localUse: false }),
    env: {},
  };
  const catalog = new Catalog(store, services);

  const olds = testMachine((await catalog.find('old', 1))!);
  const instance = await olds.create();
  await instance.send('ask', { data: { team: 'red' } });
  expect([instance.hook, instance.data]).toEqual(['tell', { team: 'red' }]);
  await olds.advance('1h');
  expect(instance.state).toBe('closed');
  const shown = catalog.describe((await catalog.find('old', 1))!);
  expect(shown.events?.ask).toEqual({ accepts: '*' });
  expect((await catalog.define('old', JSON.stringify(shown), 'test')).outcome).toBe('unchanged');
  // The same text now means that callers may only add fields.
  expect(await catalog.define('old', text, 'test')).toMatchObject({
    outcome: 'changed',
    tightened: expect.arrayContaining(['ask']),
  });
});
