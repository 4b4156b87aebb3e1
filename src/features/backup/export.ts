import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { Problem } from '../../base/problem.js';
import { decodeCursor, encodeCursor } from '../../kit/http/cursor.js';
import type { Services } from '../../kit/services.js';
import { describeHold, type Hold } from '../../runtime/holds.js';
import { cursorsLike } from '../../store/feed-position.js';
import { KEY_RECORD, keyRecordSchema } from '../../store/key-record.js';
import { hasChangedSince, queuesAtWork } from './drain.js';
import { countsSchema, type DataItem, EXPORT_FORMAT, type Item, NO_COUNTS } from './items.js';
import type { ExportPage, ExportRequest } from './schemas.js';
import { readChanges, readEntities, readRecords, readVerdicts, type SectionPage } from './sections.js';

// An export begins with the history, which only grows and so needs no hold. All that follows is one attempt. If the
// hold lapses, or an event turns up after the queues had seemed empty, the attempt is made again.

/** An entity's outbox may be published at any time, so what it publishes is read after it. */
const EXACT_STEPS = [
  'drain',
  'entities',
  'verdicts',
  'records',
  'changes',
  'drain again',
  'compare',
  'end',
] as const;
/** With no hold, verdicts come first: none may tell of an event that its entity lacks. */
const LIVE_STEPS = ['verdicts', 'entities', 'records', 'changes', 'end'] as const;

const LEASE_MS = 60_000;
/** A hold that is this close to its end may have ended for a worker whose clock is ahead. */
const LEASE_MARGIN_MS = 5000;
/** A live attempt that was interrupted for longer is made again. */
const LONGEST_BREAK_MS = 600_000;
const WAIT_MS = 250;

const readSchema = z.object({ feed: z.string().optional(), counts: countsSchema });

const placeSchema = readSchema.extend({
  /** Any cursor of the store, which tells this service from another. */
  origin: z.string(),
  attempt: z
    .object({
      /** What had been read before it. */
      base: readSchema,
      /** Null for a live attempt. */
      heldSince: z.number().nullable(),
      /** When the queues were found empty, or a live attempt began. */
      restedAt: z.number(),
      lastPageAt: z.number(),
      step: z.enum(EXACT_STEPS),
      cursor: z.string().optional(),
    })
    .optional(),
});
type Place = z.output<typeof placeSchema>;
type Attempt = NonNullable<Place['attempt']>;

/** Safe to repeat with any cursor that it has given. */
export async function exportPage(
  services: Services,
  request: ExportRequest,
  by: string,
): Promise<ExportPage> {
  const { store, holds } = services;
  const end = await store.feedEnd();
  const current = await holds.current();
  if (current?.reason === 'restore') throw new Problem(409, 'held', describeHold(current));
  // A nightly export that was left pointing here would look like a backup of the site.
  if (current?.reason === 'move' && request.mode !== 'move')
    throw new Problem(409, 'held', `${describeHold(current)} To export what it had then, add --move.`);
  if (!request.cursor) {
    const header: Item = { kind: 'header', format: EXPORT_FORMAT, id: request.exportId };
    return {
      items: [header],
      cursor: encodeCursor({ origin: end, counts: NO_COUNTS }),
      activity: 'Starting',
      isProvisional: false,
    };
  }
  const place = decodeCursor(request.cursor, placeSchema);
  if (!cursorsLike(end).test(place.origin))
    throw new Problem(409, 'other-service', 'This export was begun on another service.');

  if (!place.attempt) {
    const { items, cursor, more } = await readChanges(services, place.feed);
    const read = withItems({ ...place, feed: cursor }, items);
    return {
      ...answer(items, more ? read : freshAttempt(read, null), `Exported ${read.counts.change} changes`),
      isProvisional: false,
    };
  }
  const { heldSince, lastPageAt } = place.attempt;
  const expectsHold = request.isUnbroken && heldSince !== null && lastPageAt + LEASE_MS / 2 > Date.now();
  const hold =
    request.mode === 'live'
      ? undefined
      : await holds.update((held) => {
          if (expectsHold && !held) throw released();
          return heldFor(request.exportId, by, held);
        });
  if ((hold?.since ?? null) !== heldSince || lastPageAt + LONGEST_BREAK_MS < Date.now())
    return startOver(place, hold);
  return takeStep(services, request, place, place.attempt, hold);
}

/** A service that has moved stays held as it is. */
function heldFor(exportId: string, by: string, hold: Hold | undefined): Hold {
  const now = Date.now();
  if (hold?.reason === 'move') return hold;
  if (hold && (hold.reason === 'restore' || hold.exportId !== exportId))
    throw new Problem(409, 'held', describeHold(hold));
  const since = hold?.until && hold.until > now + LEASE_MARGIN_MS ? hold.since : now;
  return { format: 1, reason: 'export', exportId, by, since, until: now + LEASE_MS };
}

function freshAttempt(place: Place, heldSince: number | null): Place {
  const { feed, counts } = place.attempt?.base ?? place;
  const now = Date.now();
  const [step] = heldSince === null ? LIVE_STEPS : EXACT_STEPS;
  return {
    origin: place.origin,
    feed,
    counts,
    attempt: { base: { feed, counts }, heldSince, restedAt: now, lastPageAt: now, step },
  };
}

function startOver(place: Place, hold: Hold | undefined): ExportPage {
  const activity = hold ? 'Holding writes, hooks and timers' : 'Starting on the instances';
  return { ...answer([], freshAttempt(place, hold?.since ?? null), activity), startsOver: true };
}

async function takeStep(
  services: Services,
  request: ExportRequest,
  place: Place,
  attempt: Attempt,
  hold: Hold | undefined,
): Promise<ExportPage> {
  const { step, cursor, restedAt } = attempt;
  const steps: readonly Attempt['step'][] = hold ? EXACT_STEPS : LIVE_STEPS;
  const advance = async (
    { items, next, waiting }: SectionPage,
    changes: Partial<Place> = {},
  ): Promise<ExportPage> => {
    const moved = { ...attempt, ...changes.attempt, lastPageAt: Date.now() };
    if (waiting) await sleep(WAIT_MS);
    else
      Object.assign(moved, {
        cursor: next,
        step: next === undefined ? steps[steps.indexOf(step) + 1] : step,
      });
    const read = withItems({ ...place, ...changes, attempt: moved }, items);
    const { entity, change, verdict } = read.counts;
    return answer(
      items,
      read,
      waiting ?? `Exported ${entity} instances, ${change} changes and ${verdict} verdicts`,
    );
  };

  switch (step) {
    case 'drain':
    case 'drain again': {
      const waiting = hold && (await queuesAtWork(services, hold, `probe-${restedAt}`));
      const hasRested = step === 'drain' && !waiting;
      return advance(
        { items: [], waiting },
        hasRested ? { attempt: { ...attempt, restedAt: Date.now() + 1 } } : {},
      );
    }
    case 'entities':
      return advance(await readEntities(services, cursor, place.origin, hold));
    case 'verdicts':
      return advance(await readVerdicts(services, cursor, hold !== undefined));
    case 'records':
      return advance(await readRecords(services, cursor));
    case 'changes': {
      const page = await readChanges(services, place.feed);
      return advance({ items: page.items, next: page.more ? '' : undefined }, { feed: page.cursor });
    }
    case 'compare': {
      const page = await services.engine.entities({ touchedSince: restedAt, cursor, isUrgent: true });
      const hasChanged = page.items.some(({ stored }) => hasChangedSince(restedAt, stored));
      return hasChanged ? startOver(place, hold) : advance({ items: [], next: page.cursor });
    }
    case 'end':
      if (request.mode === 'move') await services.holds.update((held) => keptForMove(held, hold));
      return {
        items: [await endItem(services, place, attempt)],
        cursor: null,
        activity: 'Finishing',
        isProvisional: true,
      };
  }
}

function released(): Problem {
  return new Problem(
    409,
    'released',
    'The hold has been released, which ends the export. Run it again to go on.',
  );
}

function keptForMove(current: Hold | undefined, own: Hold | undefined): Hold {
  if (!current || current.since !== own?.since) throw released();
  return { ...current, reason: 'move', until: undefined };
}

async function endItem(
  { store, secrets }: Services,
  { counts }: Place,
  { restedAt, heldSince }: Attempt,
): Promise<Item> {
  const keys = keyRecordSchema.safeParse((await store.getRecord(...KEY_RECORD))?.value).data;
  return {
    kind: 'end',
    at: restedAt,
    isExact: heldSince !== null,
    keyIds: secrets.keyIds,
    retiredKeyIds: keys?.retired ?? [],
    counts,
  };
}

function withItems(place: Place, items: readonly DataItem[]): Place {
  const counts = { ...place.counts };
  for (const { kind } of items) counts[kind]++;
  return { ...place, counts };
}

function answer(items: Item[], place: Place, activity: string): ExportPage {
  return { items, cursor: encodeCursor(place), activity, isProvisional: true };
}
