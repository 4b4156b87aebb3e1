import { isDeepStrictEqual } from 'node:util';
import { SettingsError } from '../base/env.js';
import { keyIdsIn } from '../base/secrets.js';
import type { Services } from '../kit/services.js';
import { KEY_RECORD, type KeyRecord, keyRecordSchema } from '../store/key-record.js';
import { scanInstances, scanRecords } from '../store/scan.js';
import { readStored } from '../store/stored-value.js';

/**
 * Refuses to start without a key that the data needs. The data is read only when a key has gone since the last
 * start, or at the first start, when no record says which keys it has.
 */
export async function checkKeys(services: Services, lostKeys: readonly string[]): Promise<void> {
  const { store, secrets } = services;
  const held = secrets.keyIds;
  for (;;) {
    const stored = await store.getRecord(...KEY_RECORD);
    const known = stored && readStored(keyRecordSchema, stored.value, 'The list of encryption keys');
    const gone = known?.inUse.filter((id) => !held.includes(id)) ?? [];
    const unexplained = gone.filter((id) => !lostKeys.includes(id));
    if (!known) await refuseIfNoKeyFits(services, lostKeys);
    else if (unexplained.length > 0) await refuseIfNeeded(services, unexplained);

    const inUse = held.filter((id, index) => index === 0 || (known?.inUse.includes(id) ?? true));
    const retired = [...new Set([...(known?.retired ?? []), ...gone, ...lostKeys])];
    const next: KeyRecord = {
      ...known,
      format: 1,
      inUse: [...new Set([...inUse, ...retired.filter((id) => held.includes(id))])],
      retired: retired.filter((id) => !held.includes(id)),
    };
    secrets.recogniseRetired(next.retired);
    if (isDeepStrictEqual(next, known)) return;
    if (
      await (stored
        ? store.replaceRecord(...KEY_RECORD, next, stored.etag)
        : store.insertRecord(...KEY_RECORD, next))
    )
      return;
  }
}

async function refuseIfNeeded(services: Services, missing: readonly string[]): Promise<void> {
  for await (const { place, keyId } of sealedValues(services))
    if (missing.includes(keyId)) throw wrongKey(place, keyId);
}

/** Users' text can look sealed, so a strange key id counts only if no value has one of ours. */
async function refuseIfNoKeyFits(services: Services, lostKeys: readonly string[]): Promise<void> {
  let strange: SettingsError | undefined;
  for await (const { place, keyId } of sealedValues(services)) {
    if (services.secrets.keyIds.includes(keyId)) return;
    if (!lostKeys.includes(keyId)) strange ??= wrongKey(place, keyId);
  }
  if (strange) throw strange;
}

async function* sealedValues({
  store,
  machines,
}: Services): AsyncGenerator<{ place: string; keyId: string }> {
  for (const collection of await store.listCollections()) {
    for await (const { key, value } of scanRecords(store, collection))
      for (const keyId of keyIdsIn(JSON.stringify(value)))
        yield { place: `The ${collection} record ${key}`, keyId };
  }
  for (const name of await machines.names()) {
    for await (const { id, body } of scanInstances(store, name))
      for (const keyId of keyIdsIn(JSON.stringify(body))) yield { place: `${name}/${id}`, keyId };
  }
}

function wrongKey(place: string, keyId: string): SettingsError {
  return new SettingsError(
    `${place} has a secret that was sealed with the key ${keyId}, and the service was not given that key. ` +
      'Add it to STATEHOUSE_ENCRYPTION_KEY, after a comma. To drop it, run "statehouse rotate-key" first. ' +
      `If it is lost for good, set STATEHOUSE_LOST_KEYS=${keyId} and enter those secrets again.`,
  );
}
