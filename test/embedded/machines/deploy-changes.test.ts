import { expect, test } from 'vitest';
import { ironicApi } from '../../support/ironic-api/api.js';
import { useService } from '../../support/machines/bench.js';
import { SECRET } from '../../support/machines/endpoint.js';
import { all } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';

const bench = useService();

test('nodes deploy while the consumer is down, and after a crash it gets every transition in order', async () => {
  const { client, service, endpoints } = bench;
  let isDown = true;
  const consumer = endpoints.add(() => ({ drop: isDown }));
  await client.subscribe('consumer', { url: consumer.url, secret: SECRET, machines: ['ironic-node'] });
  const { cursor } = await client.feed({ cursor: 'now' });

  const ironic = ironicApi(service.url);
  const nodes = await Promise.all([1, 2, 3].map(() => ironic.node({}, 'manage', 'provide', 'active')));
  await service.kill();
  await service.restart();
  isDown = false;
  await client.resumeSubscription('consumer');

  const pages = await all(client.watch({ cursor, machine: 'ironic-node', follow: false }));
  const read = pages.flatMap(({ items }) => items);
  expect(new Set(read.map(({ changeId }) => changeId)).size).toBe(read.length);
  for (const node of nodes) {
    const history = (await all(client.machine('ironic-node').history(node))).map(
      ({ details: _, ...row }) => row,
    );
    expect(history.map(({ to }) => to)).toEqual(expect.arrayContaining(['enroll', 'deploying', 'active']));
    expect(read.filter(({ id }) => id === node)).toMatchObject(history);
    const delivered = () =>
      [...new Map(consumer.received().map(({ id, data }) => [id, data])).values()].filter(
        ({ id }) => id === node,
      );
    await eventually(() => expect(delivered()).toMatchObject(history));
  }
});
