import { z } from 'zod';
import { quote } from '../base/text.js';
import { scanRecords } from '../store/scan.js';
import type { RecordStore } from '../store/store.js';
import { readStored } from '../store/stored-value.js';
import { acceptingAnyField } from './accepts.js';
import type { StoredDefinition } from './document.js';

/** One immutable record per version, under `name/version`. */
export const DEFINITIONS = 'definitions';

const recordSchema = z.object({
  /** In format 1 every event could change any field. */
  format: z.literal([1, 2]),
  /**
   * Null marks the machine as deleted.
   * Version numbers are never reused, since workers cache compiled versions.
   */
  document: z.custom<StoredDefinition['document']>((value) => typeof value === 'object').nullable(),
  endpoints: z
    .array(z.object({ hook: z.string(), sealed: z.string() }))
    .readonly()
    .optional(),
  at: z.number().optional(),
  by: z.string().optional(),
});
export type VersionRecord = z.output<typeof recordSchema>;

/**
 * The records of users' machines.
 * They were checked when stored, so rules added since then do not apply to them.
 */
export class StoredVersions {
  /** A version known to exist. Another worker may have stored a newer one. */
  readonly #newestSeen = new Map<string, number>();

  constructor(private readonly store: RecordStore) {}

  async get(name: string, version: number): Promise<VersionRecord | undefined> {
    const record = await this.store.getRecord(DEFINITIONS, definitionKey(name, version));
    if (!record) return undefined;
    const stored = readStored(recordSchema, record.value, `Version ${version} of the machine ${quote(name)}`);
    return stored.format === 1 && stored.document
      ? { ...stored, document: acceptingAnyField(stored.document) }
      : stored;
  }

  /** False if that version is taken. */
  insert(name: string, version: number, record: Omit<VersionRecord, 'format'>): Promise<boolean> {
    return this.store.insertRecord(DEFINITIONS, definitionKey(name, version), { format: 2, ...record });
  }

  /** 0 if there is none. */
  async newest(name: string): Promise<number> {
    let version = this.#newestSeen.get(name) ?? 0;
    while (await this.get(name, version + 1)) this.#newestSeen.set(name, ++version);
    return version;
  }

  async names(): Promise<Set<string>> {
    const names = new Set<string>();
    for await (const { key } of scanRecords(this.store, DEFINITIONS))
      names.add(key.slice(0, key.indexOf('/')));
    return names;
  }
}

export function definitionKey(name: string, version: number): string {
  return `${name}/${String(version).padStart(8, '0')}`;
}
