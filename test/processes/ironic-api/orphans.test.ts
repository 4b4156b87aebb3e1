import { randomUUID } from 'node:crypto';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openSqliteStore } from '../../../src/store/sqlite/index.js';
import { startEngine } from '../../support/embedded-engine.js';
import { bodyOf, ironicApi, randomMac, UNKNOWN_UUID } from '../../support/ironic-api/api.js';
import { eventually, startService } from '../../support/service.js';

test('a port that outlived its node gives up its address, and is swept away', async () => {
  const machines = resolve(import.meta.dirname, '../../support/ironic-api/orphan-maker.mjs');
  const service = await startService({ machines, env: { STATEHOUSE_ORPHAN_SCHEDULE: '0 0 0 29 2 *' } });
  onTestFinished(() => service.stop());
  const api = ironicApi(service.url);
  const [wanted, forgotten] = [randomMac(), randomMac()];
  for (const address of [wanted, forgotten]) {
    const orphan = { id: randomUUID(), data: { address, node_uuid: UNKNOWN_UUID } };
    bodyOf(await service.post('/api/machines/orphan-maker/instances', orphan), 201);
    await eventually(() => api.show(`ports/${orphan.id}`));
  }

  const port = await api.create('ports', { address: wanted, node_uuid: await api.node() });
  expect(await api.all('ports')).toHaveLength(2);
  await service.restart({ STATEHOUSE_ORPHAN_SCHEDULE: '* * * * * *' });
  await eventually(async () => expect(await api.all('ports')).toMatchObject([{ uuid: port.uuid }]));
});

test('an inventory that outlived its node is swept away, and that of a living node stays', async () => {
  const engine = await startEngine({ env: { STATEHOUSE_ORPHAN_SCHEDULE: '* * * * * *' } });
  onTestFinished(engine.stop);
  const api = ironicApi(engine.url);
  const living = await api.node({ uuid: '00000000-0000-4000-8000-000000000000' });
  const store = openSqliteStore(join(engine.data, 'statehouse.db'));
  onTestFinished(store.close);
  const found = { inventory: { cpu: { count: 8 } }, plugin_data: {} };
  for (const node of [living, UNKNOWN_UUID])
    await store.insertRecord('ironic-inventory', node, { format: 1, ...found });

  await eventually(async () =>
    expect(await store.getRecord('ironic-inventory', UNKNOWN_UUID)).toBeUndefined(),
  );
  expect(await api.show(`nodes/${living}/inventory`)).toEqual(found);
});
