import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { mapLimited } from '../../base/map-limited.js';
import { decodeCursor, encodeCursor } from '../../kit/http/cursor.js';
import type { Services } from '../../kit/services.js';
import { readEntity } from '../../runtime/durable/stored-entity.js';
import { type Hold, RELEASE_NOTICED_MS } from '../../runtime/holds.js';
import type { Waking } from './schemas.js';

const SIGNALS_AT_ONCE = 50;
const CLOCK_SKEW_MS = 60_000;

const cursorSchema = z.object({ touchedSince: z.number(), cursor: z.string().optional() });

/** Ends the hold if `isMeant`, which may throw. */
export async function endHold(
  { holds }: Services,
  isMeant: (hold: Hold) => boolean,
): Promise<Hold | undefined> {
  let ended: Hold | undefined;
  await holds.update((hold) => {
    ended = hold && isMeant(hold) ? hold : undefined;
    return ended ? undefined : hold;
  });
  // An entity that is woken by a worker which has not noticed would go on waiting.
  if (ended) await sleep(RELEASE_NOTICED_MS);
  return ended;
}

export function startWaking(heldSince: number): Waking {
  return { wasHeld: true, cursor: encodeCursor({ touchedSince: heldSince - CLOCK_SKEW_MS }) };
}

/** Wakes one page of the entities that have kept an operation or missed a timer during a hold. */
export async function wakeHeld({ engine }: Services, cursor: string): Promise<Waking> {
  const query = decodeCursor(cursor, cursorSchema);
  const page = await engine.entities({ ...query, isUrgent: true });
  const waiting = page.items.filter(({ stored }) => readEntity(stored).held);
  await mapLimited(SIGNALS_AT_ONCE, waiting, ({ key }) => engine.signal(key, { op: 'wake', at: Date.now() }));
  return {
    wasHeld: true,
    cursor: page.cursor === undefined ? null : encodeCursor({ ...query, cursor: page.cursor }),
  };
}
