import { setTimeout as sleep } from 'node:timers/promises';
import { CLIENTS, drive, forTurns } from './support/load.js';
import { startMeasuredService } from './support/measured-service.js';

const TIMERS = 20_000;
/** Enough to create them all. */
const LEAD_MS = 40_000;
const INSTANCES = '/api/machines/due/instances';

/** How long it takes until every one of many timers with the same deadline has taken effect. */
export async function run(): Promise<void> {
  const { call, stop } = await startMeasuredService();
  try {
    await call('PUT', '/api/machines/due', {
      initial: 'waiting',
      states: {
        waiting: { timers: { due: { at: 'data.due', event: 'expire' } } },
        expired: { stable: true },
      },
      transitions: [{ from: 'waiting', event: 'expire', to: 'expired' }],
    });
    const due = new Date(Date.now() + LEAD_MS);
    await drive(CLIENTS, forTurns(TIMERS), (number) =>
      call('POST', INSTANCES, { id: `i${number}`, data: { due } }),
    );
    if (Date.now() > due.getTime())
      throw new Error('The instances were not all created before their deadline.');
    await sleep(due.getTime() - Date.now());
    while ((await call<{ items: unknown[] }>('GET', `${INSTANCES}?state=waiting&limit=1`)).items.length > 0)
      await sleep(100);
    console.log(
      `The last of ${TIMERS} timers took effect ${((Date.now() - due.getTime()) / 1000).toFixed(1)} s after its deadline.`,
    );
  } finally {
    await stop();
  }
}
