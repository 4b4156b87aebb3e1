import { expect, test } from 'vitest';
import { wrap } from '../../../src/runtime/operations.js';
import { ticket } from '../../support/machines/samples.js';
import { MINUTE } from '../clock.js';
import { onVirtualClock, type VirtualService } from '../virtual-service.js';

const TICKETS = '/api/machines/ticket/instances';
const exportId = '00000000-0000-4000-8000-000000000001';

/** Asks for pages until one makes `isEnough` true, or the last has come. */
function exporter(service: VirtualService) {
  const run = { cursor: undefined as string | null | undefined, items: [] as any[], attempts: 0, settled: 0 };
  async function until(isEnough: (items: any[]) => boolean = () => false) {
    while (run.cursor !== null) {
      const { body } = await service.post('/api/backup/export', { exportId, cursor: run.cursor });
      if (body.startsOver) [run.items.length, run.attempts] = [run.settled, run.attempts + 1];
      run.items.push(...body.items);
      if (!body.isProvisional) run.settled = run.items.length;
      run.cursor = body.cursor;
      if (isEnough(body.items)) return;
    }
  }
  return Object.assign(run, { until });
}

const hasEntity = (items: any[]) => items.some(({ kind }) => kind === 'entity');

test('the hold of an export that was killed ends by itself, and the timeout that it kept back fires', () =>
  onVirtualClock({}, async (service) => {
    await service.put('/api/machines/ticket', ticket);
    await service.post(TICKETS, { id: 'a', state: 'waiting' });
    await service.sleep(59 * MINUTE);
    const run = exporter(service);
    await run.until(hasEntity);
    const { state, deadline } = (await service.get(`${TICKETS}/a`)).body;
    expect([state, Date.parse(deadline) < Date.now(), (await service.post(TICKETS, {})).status]).toEqual([
      'waiting',
      true,
      503,
    ]);

    await service.sleep(2 * MINUTE);
    expect([
      (await service.get(`${TICKETS}/a`)).body.state,
      (await service.post(TICKETS, {})).status,
    ]).toEqual(['closed', 201]);
    await run.until();
    expect([run.attempts, run.items.at(-1).counts]).toMatchObject([2, { entity: 2, change: 3 }]);
  }));

test('an event that leaves its queue after its instance was read makes the export start over', () =>
  onVirtualClock({}, async (service) => {
    await service.put('/api/machines/ticket', ticket);
    await service.post(TICKETS, { id: 'a' });
    const run = exporter(service);
    await run.until(hasEntity);
    const address = { machine: 'ticket', id: 'a' };
    service.deliver(
      'ticket~a',
      wrap({
        op: 'request',
        address,
        id: 'straggler',
        at: Date.now(),
        intent: { kind: 'event', name: 'close' },
        by: 'test',
      }),
    );
    await run.until();
    expect([run.attempts, JSON.stringify(run.items).includes('straggler')]).toEqual([2, true]);
  }));
