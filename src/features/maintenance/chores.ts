import { messageOf } from '../../base/errors.js';
import { mapLimited } from '../../base/map-limited.js';
import { Problem } from '../../base/problem.js';
import type { Services } from '../../kit/services.js';
import { formatAddress } from '../../runtime/address.js';
import { CLAIMS } from '../../runtime/claims.js';
import { readEntity } from '../../runtime/durable/stored-entity.js';
import type { RequestOptions } from '../../runtime/request-sender.js';
import { scanRecords } from '../../store/scan.js';
import type { StoredRecord } from '../../store/store.js';
import type { Chore, ChoreReport } from './schemas.js';

const ENTITIES_AT_ONCE = 50;

/** Works from the engine's list of entities, since the index may be the very thing that is damaged. */
export async function runChore(
  services: Services,
  chore: Chore,
  cursor: string | undefined,
  caller: RequestOptions,
): Promise<ChoreReport> {
  const page = await services.engine.entities({ cursor }).catch((error: unknown) => {
    throw cursor === undefined
      ? error
      : new Problem(400, 'invalid', `The cursor was not accepted: ${messageOf(error)}.`);
  });
  const report: ChoreReport = { examined: 0, changed: 0, failures: [], cursor: page.cursor ?? null };

  const visit = async (key: string, stored: unknown): Promise<void> => {
    const { state, unreadable, held } = readEntity(stored);
    if (unreadable || held) {
      report.examined++;
      report.failures.push({
        place: `entity ${key}`,
        detail: unreadable?.cause ?? 'It holds events that a newer release has to handle first.',
      });
      return;
    }
    if (!state?.instance) return;
    const { address, instance } = state;
    await tally(report, formatAddress(address), async () => {
      if (chore === 'reseal' && resealed(services, instance) === undefined) return false;
      await services.instances(address.machine).maintain(address.id, chore, caller);
      return true;
    });
  };
  await mapLimited(ENTITIES_AT_ONCE, page.items, ({ key, stored }) => visit(key, stored));
  if (chore === 'reseal' && report.cursor === null) await resealRecords(services, report);
  return report;
}

async function resealRecords(services: Services, report: ChoreReport): Promise<void> {
  const { store } = services;
  for (const collection of (await store.listCollections()).filter((name) => name !== CLAIMS)) {
    for await (const record of scanRecords(store, collection)) {
      await tally(report, `${collection} record ${record.key}`, () =>
        resealRecord(services, collection, record),
      );
    }
  }
}

async function resealRecord(services: Services, collection: string, first: StoredRecord): Promise<boolean> {
  const { store } = services;
  for (
    let record: StoredRecord | undefined = first;
    record;
    record = await store.getRecord(collection, first.key)
  ) {
    const value = resealed(services, record.value);
    if (value === undefined) return false;
    if (await store.replaceRecord(collection, record.key, value, record.etag)) return true;
  }
  return false;
}

/** Undefined if every secret in it has the first key already. */
function resealed({ secrets }: Services, value: unknown): unknown {
  const before = JSON.stringify(value);
  const after = secrets.reseal(before);
  return after === before ? undefined : JSON.parse(after);
}

async function tally(report: ChoreReport, place: string, work: () => Promise<boolean>): Promise<void> {
  report.examined++;
  try {
    if (await work()) report.changed++;
  } catch (error) {
    const wasDeletedMeanwhile = error instanceof Problem && error.code === 'not-found';
    if (!wasDeletedMeanwhile) report.failures.push({ place, detail: messageOf(error) });
  }
}
