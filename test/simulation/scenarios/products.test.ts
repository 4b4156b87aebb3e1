import { expect, test } from 'vitest';
import { PRODUCTS } from '../../../src/app/products.js';
import { bodyOf } from '../../support/ironic-api/api.js';
import { ticket } from '../../support/machines/samples.js';
import { onVirtualClock } from '../virtual-service.js';

const IRONIC_SCHEDULES = ['ironic-power-sync', 'ironic-audit', 'ironic-files', 'ironic-orphans'];

test.each([
  ['', 200, 200],
  [' YARN; Ironic ', 200, 200],
  ['ironic', 200, 404],
  ['yarn,', 404, 200],
  ['None', 404, 404],
])('STATEHOUSE_PRODUCTS=%j', (STATEHOUSE_PRODUCTS, ironic, yarn) =>
  onVirtualClock({ STATEHOUSE_PRODUCTS }, async (service) => {
    const statuses = (...paths: string[]) =>
      Promise.all(paths.map(async (path) => (await service.get(path)).status));
    expect(await statuses('/v1/nodes', '/api/machines/ironic-node')).toEqual([ironic, ironic]);
    expect(await statuses('/ws/v1/cluster/apps', '/api/machines/yarn-rm-app')).toEqual([yarn, yarn]);
    expect(await service.schedules()).toEqual([
      'retention',
      'sweep',
      ...(ironic === 200 ? IRONIC_SCHEDULES : []),
    ]);
    bodyOf(await service.put('/api/machines/ticket', ticket), 201);
  }),
);

test.each(['none,yarn', 'all', ','])('STATEHOUSE_PRODUCTS=%j is refused by name', (STATEHOUSE_PRODUCTS) =>
  onVirtualClock({ STATEHOUSE_PRODUCTS }, async (service) => {
    expect(bodyOf(await service.get('/health'), 503).detail).toMatch(
      /STATEHOUSE_PRODUCTS: .* is not a product/,
    );
  }),
);

test("a product that is off says so at its routes, and keeps its machines' names", () =>
  onVirtualClock({ STATEHOUSE_PRODUCTS: 'none' }, async (service) => {
    const cause = (name: string) =>
      `belongs to the product "${name}", which STATEHOUSE_PRODUCTS has switched off`;
    expect(bodyOf(await service.post('/v1/nodes', {}), 404).detail).toContain(cause('ironic'));
    expect(bodyOf(await service.get('/ws/v1/cluster'), 404).detail).toContain(cause('yarn'));
    expect(bodyOf(await service.put('/api/machines/ironic-node', ticket), 409).detail).toContain(
      cause('ironic'),
    );
  }));

test.each(PRODUCTS)('$name names every machine that it brings', ({ features, machines, bookkeeping }) => {
  const services: any = { env: {}, settings: {} };
  const brought = features.flatMap((feature) => feature.machines?.(services) ?? []);
  expect(brought.map(({ name }) => name).sort()).toEqual([...machines, ...bookkeeping].sort());
});
