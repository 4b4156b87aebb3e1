import type { z } from 'zod';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { DEFINITIONS } from '../../definitions/stored-versions.js';
import type { Services } from '../../kit/services.js';
import { PROBE_MACHINE } from '../../runtime/durable/probes.js';
import { readEntity } from '../../runtime/durable/stored-entity.js';
import { KEY_RECORD, keyRecordSchema } from '../../store/key-record.js';
import { entityFormat } from '../../store/migrations/entities.js';
import { scanRecords } from '../../store/scan.js';
import { readStored } from '../../store/stored-value.js';
import { definitionDigest } from './items.js';
import type { Manifest } from './schemas.js';

// Each of these throws a 409 `Problem`, before anything is restored.

const START_EMPTY = 'A restore needs a service with new, empty data.';

export async function requireEmpty({ store, engine }: Services, { definitions }: Manifest): Promise<void> {
  const notEmpty = (what: string): Problem =>
    new Problem(409, 'not-empty', `The service is not empty: ${what}. ${START_EMPTY}`);
  const [change] = (await store.readFeed({ limit: 1 })).items;
  if (change) throw notEmpty(`it has, or has had, instances of ${quote(change.machine)}`);
  let cursor: string | undefined;
  do {
    const page = await engine.entities({ cursor });
    if (page.items.some(({ stored }) => readEntity(stored).state?.address.machine !== PROBE_MACHINE))
      throw notEmpty('it has instances');
    cursor = page.cursor;
  } while (cursor !== undefined);

  for await (const { key, value } of scanRecords(store, DEFINITIONS)) {
    const name = quote(key.slice(0, key.indexOf('/')));
    if (Object(value).by !== 'file') throw notEmpty(`the machine ${name} has been defined there`);
    if (Object.hasOwn(definitions, key) && definitions[key] !== definitionDigest(value))
      throw otherVersions(key);
  }
}

/** Workers keep a version that they have read, so it cannot be replaced. */
export function otherVersions(key: string): Problem {
  const name = quote(key.slice(0, key.indexOf('/')));
  return new Problem(
    409,
    'not-empty',
    `The service was started with a file for the machine ${name}, and the export has other versions of it. ` +
      'Start it on new, empty data without that file, restore, and then start it with the file again.',
  );
}

export async function requireAbleToRun(
  { store, secrets, machines }: Services,
  manifest: Manifest,
): Promise<void> {
  if (manifest.entityFormat > entityFormat())
    throw new Problem(409, 'unreadable', 'A newer release wrote this export. Upgrade the service first.');

  const { keys } = await readKeys(store);
  const missingKeys = manifest.keyIds.filter(
    (id) => !secrets.keyIds.includes(id) && !keys.retired.includes(id),
  );
  if (missingKeys.length > 0)
    throw new Problem(
      409,
      'wrong-key',
      `The export has secrets that were sealed with the key ${missingKeys.join(' and ')}, and the service has only ${secrets.keyIds.join(' and ')}. ` +
        "Add the original's key to STATEHOUSE_ENCRYPTION_KEY, and restart. On an embedded host it is in the data folder's encryption.key. " +
        `If it is lost for good, set STATEHOUSE_LOST_KEYS=${missingKeys.join()} and enter those secrets again.`,
    );

  const missing: string[] = [];
  for (const { name, version } of manifest.machinesInCode)
    if (!(await machines.find(name, version))) missing.push(`${quote(name)} (version ${version})`);
  if (missing.length > 0)
    throw new Problem(
      409,
      'machine-not-loaded',
      `The export has instances of machines in code that the service lacks: ${missing.join(', ')}. Start it with the original's modules and products.`,
    );
}

async function readKeys(
  store: Services['store'],
): Promise<{ keys: z.output<typeof keyRecordSchema>; etag: string }> {
  const record = await store.getRecord(...KEY_RECORD);
  return {
    keys: readStored(keyRecordSchema, record?.value, 'The list of encryption keys'),
    etag: record?.etag ?? '',
  };
}

/** So that the service refuses a later start without one of these keys. */
export async function noteKeys(
  { store, secrets }: Services,
  { keyIds, retiredKeyIds }: Manifest,
): Promise<void> {
  for (;;) {
    const { keys, etag } = await readKeys(store);
    const isHeld = (id: string): boolean => secrets.keyIds.includes(id);
    const inUse = [...new Set([...keys.inUse, ...keyIds.filter(isHeld)])];
    const retired = [...new Set([...keys.retired, ...retiredKeyIds.filter((id) => !isHeld(id))])];
    secrets.recogniseRetired(retired);
    if (await store.replaceRecord(...KEY_RECORD, { ...keys, inUse, retired }, etag)) return;
  }
}
