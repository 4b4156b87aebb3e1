import { expect, test } from 'vitest';
import { idsUpTo } from '../../support/machines/samples.js';
import { MINUTE } from '../clock.js';
import { onVirtualClock, type VirtualService } from '../virtual-service.js';

const INSTANCES = '/api/machines/m/instances';

function failAll(service: VirtualService, kind: string) {
  const runs = [...service.orchestrations.values()].filter(
    ({ name, status }) => name.startsWith(kind) && status === 'Running',
  );
  expect(runs).toHaveLength(1);
  runs[0]!.status = 'Failed';
}

test.each([
  ['alarm', { timeout: { after: '2h', event: 'go' } }],
  ['hook', { hook: 'call' }],
])(
  'a failed %s of an entity that nothing has touched for long is replaced by the next sweep, and is on time',
  (kind, waiting) =>
    onVirtualClock({}, async (service) => {
      let calls = 0;
      const url = service.network.add('shop', { serve: () => ({ status: calls++ === 0 ? 429 : 200 }) });
      await service.put('/api/machines/m', {
        initial: 'waiting',
        states: { waiting, over: {} },
        transitions: [{ from: 'waiting', event: 'go', to: 'over' }],
        hooks: { call: { url, method: 'POST', onSuccess: 'go', retry: { delay: '2h', maxDelay: '2h' } } },
      });
      await service.post(INSTANCES, { id: 'x' });
      const show = async () => (await service.get(`${INSTANCES}/x`)).body;
      await service.sleep(30 * MINUTE);
      await service.runSchedule('sweep');
      const { deadline, hook } = await show();
      failAll(service, kind);
      await service.runSchedule('sweep');
      await service.sleep(150 * MINUTE);
      const { state, enteredAt } = await show();
      expect([
        state,
        Math.round((Date.parse(enteredAt) - Date.parse(deadline ?? hook.notBefore)) / MINUTE),
      ]).toEqual(['over', 0]);
    }),
);

test('over a slow store each run ends in time, and the next goes on where it stopped', () =>
  onVirtualClock({}, async (service) => {
    const { store } = service;
    await service.post('/v1/nodes', { driver: 'fake-hardware' });
    const [row] = store.allRows();
    await service.idle();
    for (const id of idsUpTo(500)) await store.insertRecord('ironic-inventory', id, {});
    const visited: string[] = [];
    // Every node exists, so a pass that started over would never get further.
    store.getInstance = async (_machine, id) => {
      visited.push(id);
      await service.sleep(1000);
      return row;
    };
    const lengths: number[] = [];
    while (visited.length < 500) {
      const began = Date.now();
      await service.runSchedule('ironic-orphans');
      lengths.push(Date.now() - began);
    }
    expect([new Set(visited).size, lengths.length]).toEqual([500, 5]);
    expect(Math.max(...lengths)).toBeLessThan(2 * MINUTE);
    expect(await store.listCollections()).not.toContain('passes');
  }));
