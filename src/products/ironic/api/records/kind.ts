import type { z } from 'zod';
import { buildMachine, type Machine, type MachineDefinition } from '../../../../index.js';
import type { ApiContext, Instance, Services } from '../../../../kit/index.js';
import { applyPatch, type Patch, patchSchema } from '../json-patch.js';
import type { Selection } from '../listing.js';
import { restoreMasked } from '../sealing.js';
import { describeFaults, type Json } from '../values.js';
import type { Getter } from '../views.js';

export type Stored<Data> = Instance<string, Data>;

/** What a rule sees of a write. `before` is undefined for a new record. */
export interface Write<Data> {
  readonly c: ApiContext;
  readonly services: Services;
  readonly id: string;
  readonly before: Data | undefined;
  readonly after: Data;
}

/** One of Ironic's plain records. Its machine, its routes and its answers all follow from this. */
export interface RecordKind<Data extends Json = Json> {
  readonly machine: string;
  readonly noun: string;
  /** Under `/v1/`. Its last part is the field that holds a list. */
  readonly path: string;
  /** The fields that are stored, with their defaults. */
  readonly schema: z.ZodObject & z.ZodType<Data>;
  /** Default: every field of the schema. */
  readonly patchable?: readonly string[];
  /** Fields that are shown and not stored. */
  readonly derived?: Readonly<Record<string, Getter<Stored<Data>>>>;
  /** The fields of a list without `detail`. Default: all. */
  readonly summary?: readonly string[];
  /** Besides the UUID and the times. */
  readonly sortable: readonly string[];
  /** Fields whose secrets are sealed. */
  readonly sealed?: readonly string[];
  /** Fields that lists can be filtered by. */
  readonly labels?: readonly string[];
  /** The version from which a path may hold its unique `name` in place of its UUID. */
  readonly namedSince?: number;
  /** Values that no two records share, each under the words that an error calls it by. */
  unique?(data: Data): Record<string, string | null>;
  /** The query parameters of its list. */
  readonly filters?: Readonly<Record<string, z.ZodType<string | undefined>>>;
  /** Turns them, and a parent's name in the path, into a selection. */
  select?(c: ApiContext, services: Services, filters: Filters): Promise<Selection<Data>>;
  /** Other paths that list it. Each parameter counts as the filter of that name. */
  readonly listedAt?: readonly string[];
  /** Turns the body of a new record into its fields. */
  prepare?(c: ApiContext, services: Services, body: Json): Promise<Json>;
  /** Brings other records into line. A repeat of the patch finishes what a crash has cut short. */
  afterPatch?(c: ApiContext, services: Services, record: Stored<Data>): Promise<void>;
  /** Throws to refuse a write, for reasons that lie in other records. */
  checkWrite?(write: Write<Data>): Promise<void>;
  checkDelete?(services: Services, record: Stored<Data>): Promise<void>;
}

export type Filters = Readonly<Record<string, string | undefined>>;

export function patchRecord<Data extends Json>(
  kind: RecordKind<Data>,
  data: Data,
  patch: Patch,
  refuse: (fault: string) => never,
): Data {
  // A record of an earlier release lacks the later fields.
  const blank = Object.fromEntries(Object.keys(kind.schema.shape).map((field) => [field, null]));
  const parsed = kind.schema.safeParse(applyPatch({ ...blank, ...data }, patch, refuse));
  if (!parsed.success) refuse(`The patched ${kind.noun} is not valid: ${describeFaults(parsed.error)}`);
  return restoreMasked(parsed.data as Data, data, kind.sealed ?? [], refuse);
}

/** A machine with one state. The patch is applied inside the entity, so concurrent patches all take effect. */
export function recordDefinition<Data extends Json>(kind: RecordKind<Data>): MachineDefinition {
  return {
    name: kind.machine,
    description: `An Ironic ${kind.noun}.`,
    data: kind.schema,
    initial: 'stored',
    states: { stored: { stable: true } },
    transitions: [],
    events: { patch: { internal: true, data: patchSchema } },
    commands: {
      patch: (step) =>
        step.replaceData(
          patchRecord(kind, step.data as Data, step.payload as Patch, (fault) => step.refuse(fault, 400)),
        ),
    },
    labels: (data) =>
      Object.fromEntries((kind.labels ?? []).map((field) => [field, (data as Json)[field] as string | null])),
    unique: (data) => kind.unique?.(data as Data) ?? {},
    managedBy: `/v1/${kind.path}`,
    unlisted: true,
  };
}

export function recordMachine<Data extends Json>(kind: RecordKind<Data>): Machine {
  return buildMachine(recordDefinition(kind));
}

export function dataOf<Data>(instance: Stored<Data>): Data & { uuid: string } {
  return { ...instance.data, uuid: instance.id };
}

export async function allWith<Data>(
  services: Services,
  machine: string,
  labels: Record<string, string>,
): Promise<Stored<Data>[]> {
  const found: Stored<Data>[] = [];
  for await (const record of services.instances<string, Data>(machine).scan({ labels })) found.push(record);
  return found;
}
