import { isDeepStrictEqual } from 'node:util';
import { keyIdsIn } from '../../base/secrets.js';
import { DEFINITIONS, definitionKey } from '../../definitions/stored-versions.js';
import {
  type ChangeItem,
  definitionDigest,
  type EndItem,
  type EntityItem,
  NO_COUNTS,
} from '../../features/backup/items.js';
import type { Manifest } from '../../features/backup/schemas.js';
import { readEntity } from '../../runtime/durable/stored-entity.js';
import { badExport, readItems } from './export-file.js';

/** What one reading of a whole export has found. */
export interface Survey {
  readonly manifest: Manifest;
  readonly end: EndItem;
  readonly instances: number;
  /** The feed cursors of its subscriptions. */
  readonly cursors: ReadonlySet<string>;
  /** True for a change that a live export read after it had read the instance. */
  isAhead(change: ChangeItem): boolean;
}

/** Throws a `CliError` unless the export is whole. */
export async function surveyExport(file: string, onProgress: (items: number) => void): Promise<Survey> {
  const found = new Findings(file);
  const counts = { ...NO_COUNTS };
  let exportId: string | undefined;
  let end: EndItem | undefined;
  let read = 0;
  for await (const item of readItems(file)) {
    if (end) throw badExport(file, 'something follows its end');
    if ((item.kind === 'header') !== (exportId === undefined))
      throw badExport(file, 'it does not begin as one does, or begins twice');
    onProgress(++read);
    if (item.kind === 'header') exportId = item.id;
    else if (item.kind === 'end') end = item;
    else counts[item.kind]++;
    if (item.kind === 'entity') found.addEntity(item);
    if (item.kind === 'record' && item.collection === DEFINITIONS)
      found.definitions[item.key] = definitionDigest(item.value);
    for (const id of keyIdsIn(JSON.stringify(item))) found.keyIds.add(id);
  }
  if (exportId === undefined || !end)
    throw badExport(file, 'it is cut short. If the export was interrupted, run it again');
  if (!isDeepStrictEqual(counts, end.counts)) throw badExport(file, 'lines have been added or removed');
  return found.survey(exportId, end);
}

class Findings {
  readonly definitions: Record<string, string> = {};
  /** Of all that looks sealed. */
  readonly keyIds = new Set<string>();
  readonly #cursors = new Set<string>();
  readonly #machines = new Map<string, Manifest['machinesInCode'][number]>();
  /** The version of each instance. */
  readonly #versions = new Map<string, number>();
  #entityFormat = 1;

  constructor(private readonly file: string) {}

  addEntity({ key, stored, cursors = [] }: EntityItem): void {
    const { state, unreadable } = readEntity(stored);
    if (unreadable)
      throw badExport(this.file, `the entity ${key} cannot be read. ${unreadable.cause.replace(/\.$/, '')}`);
    for (const cursor of cursors) this.#cursors.add(cursor);
    this.#entityFormat = Math.max(this.#entityFormat, state?.format ?? 1);
    if (!state?.instance) return;
    const { machine: name, machineVersion: version } = state.instance;
    this.#machines.set(definitionKey(name, version), { name, version });
    this.#versions.set(lifeOf(state.address, state.instance), state.instance.version);
  }

  survey(exportId: string, end: EndItem): Survey {
    const { isExact, retiredKeyIds, at } = end;
    const bornLate = new Set<string>();
    return {
      end,
      instances: this.#versions.size,
      cursors: this.#cursors,
      manifest: {
        exportId,
        isExact,
        retiredKeyIds,
        entityFormat: this.#entityFormat,
        keyIds: end.keyIds.filter((id) => this.keyIds.has(id)),
        definitions: this.definitions,
        machinesInCode: [...this.#machines].flatMap(([key, machine]) =>
          Object.hasOwn(this.definitions, key) ? [] : machine,
        ),
      },
      isAhead: (change) => {
        const { row } = change;
        const life = lifeOf(change, row);
        const version = this.#versions.get(life);
        if (version !== undefined) return row.version > version;
        if (!isExact && row.version === 1 && row.at >= at) bornLate.add(life);
        return bornLate.has(life);
      },
    };
  }
}

function lifeOf(
  { machine, id }: { machine: string; id: string },
  { incarnation }: { incarnation: string },
): string {
  return `${machine}/${id}/${incarnation}`;
}
