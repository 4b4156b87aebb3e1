import { expect, test } from 'vitest';
import { folderForTest, refusal, serviceForTest } from '../../support/host/service.js';
import { bodyOf, ironicApi } from '../../support/ironic-api/api.js';
import { joinByHand } from '../../support/yarn/hand-worker.js';

test('a product that has instances cannot be switched off, until they are deleted', async () => {
  const service = await serviceForTest();
  const api = ironicApi(service.url);
  // A deploy leaves an instance of the fleet limit, which nobody can delete.
  await api.node({ name: 'n1' }, 'manage', 'provide', 'active', 'deleted');
  bodyOf(await api.post('chassis', { description: 'rack' }), 201);
  await service.kill();

  const message = await refusal(['--data', service.data], { STATEHOUSE_PRODUCTS: 'yarn' });
  expect(message).toContain(
    'leaves out "ironic", which still has instances: 1 of ironic-node, 1 of ironic-chassis.',
  );

  await service.restart({ STATEHOUSE_PRODUCTS: 'ironic' });
  bodyOf(await api.delete('nodes/n1'), 204);
  for (const chassis of bodyOf(await api.get('chassis')).chassis)
    bodyOf(await api.delete(`chassis/${chassis.uuid}`), 204);
  await service.restart({ STATEHOUSE_PRODUCTS: 'none' });
  expect((await api.get('nodes')).status).toBe(404);
});

test('an unknown product stops the start', async () => {
  expect(await refusal(['--data', folderForTest()], { STATEHOUSE_PRODUCTS: 'ironic,yran' })).toContain(
    'STATEHOUSE_PRODUCTS: "yran" is not a product',
  );
});

test('YARN can be switched off as soon as its workers have left and are deleted', async () => {
  const service = await serviceForTest();
  await joinByHand(service);
  const [{ id }] = bodyOf(await service.get('/ws/v1/cluster/nodes')).nodes.node;
  expect((await service.delete(`/ws/v1/cluster/nodes/${id}`)).text).toContain('Stop its worker');
  bodyOf(await service.put(`/ws/v1/cluster/nodes/${id}/state`, { state: 'DECOMMISSIONED' }));
  bodyOf(await service.delete(`/ws/v1/cluster/nodes/${id}`), 204);
  await service.restart({ STATEHOUSE_PRODUCTS: 'none' });
  expect((await service.get('/ws/v1/cluster')).status).toBe(404);
});
