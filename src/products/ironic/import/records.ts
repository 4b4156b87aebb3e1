import type { RequestOptions, Services } from '../../../kit/index.js';
import { parseInput } from '../../../kit/index.js';
import { conflict } from '../api/answers.js';
import type { RecordKind, Stored } from '../api/records/kind.js';
import { Records } from '../api/records/records.js';
import { refuseAsInvalid } from '../api/requests.js';
import { restoreMasked, sealFields } from '../api/sealing.js';
import { type Json, orNull, uuid } from '../api/values.js';
import { derivedUuid } from './derived-uuid.js';

/** A record that has been checked, and may be there already. */
export interface Prepared {
  readonly id: string;
  /** For a message, such as `port 52:54:00:12:34:56`. */
  readonly title: string;
  readonly exists: boolean;
  create(caller: RequestOptions): Promise<unknown>;
}

/** `seed` tells apart two records that have no UUID and are otherwise alike. */
export async function prepareRecord<Data extends Json>(
  services: Services,
  kind: RecordKind<Data>,
  { uuid: given, ...fields }: Json,
  seed: unknown,
): Promise<Prepared> {
  const subject = `The ${kind.noun}`;
  const plain = parseInput(kind.schema, fields, subject) as Data;
  const id =
    parseInput(orNull(uuid), given, `${subject}'s uuid`) ??
    derivedUuid(kind.machine, plain.node_uuid, kind.unique?.(plain), seed);
  const sealed = kind.sealed ?? [];
  const data = restoreMasked(sealFields(services.secrets, plain, sealed), undefined, sealed, refuseAsInvalid);
  const records = new Records(services, kind);
  const found = await findRecord(records, id, kind.unique?.(data) ?? {});
  const title = `${kind.noun} ${data.address ?? data.name ?? found?.id ?? id}`;
  if (found && found.data.node_uuid !== data.node_uuid)
    throw conflict(`The ${title} belongs to another node, ${found.data.node_uuid}.`);
  return {
    id: found?.id ?? id,
    title,
    exists: found !== undefined,
    create: (caller) => records.create(id, data, caller),
  };
}

async function findRecord<Data extends Json>(
  { instances }: Records<Data>,
  id: string,
  unique: Record<string, string | null>,
): Promise<Stored<Data> | undefined> {
  let found = await instances.find(id);
  for (const [kind, value] of Object.entries(unique))
    if (value !== null) found ??= await instances.findUnique(kind, value);
  return found;
}
