import type { z } from 'zod';
import type { Duration } from '../base/duration.js';
import type { AcceptedData, DataOf, EventOf, FieldType, Machine, StateOf } from '../core/index.js';
import type { InstanceView } from '../features/machines/schemas.js';

/** An instance as the service shows it. Times are ISO 8601. */
export interface InstanceOf<M extends Machine = Machine>
  extends Omit<InstanceView, 'state' | 'active' | 'target' | 'data' | 'allowedEvents'> {
  state: StateOf<M>;
  active: StateOf<M>[];
  target: StateOf<M> | null;
  data: DataOf<M>;
  allowedEvents: EventOf<M>[];
}

type Declared<M extends Machine, Event> = NonNullable<M['types']>['events'] extends infer Events
  ? Event extends keyof Events
    ? Events[Event]
    : unknown
  : never;

/** The events that outside callers may send. */
export type PublicEvent<M extends Machine> = {
  [Event in EventOf<M>]: Declared<M, Event> extends { internal: true } ? never : Event;
}[EventOf<M>];

type DataField<Data> = Record<never, never> extends Data ? { readonly data?: Data } : { readonly data: Data };

/** `data` has the type of the event's schema, and is required if that has required fields. */
export type EventFields<M extends Machine, Event> = DataField<
  Declared<M, Event> extends { data: infer Schema extends z.ZodType }
    ? z.input<Schema>
    : Declared<M, Event> extends { accepts: infer Types extends Readonly<Record<string, FieldType>> }
      ? AcceptedData<Types>
      : object
> & {
  /** The pick among several targets. */
  readonly to?: StateOf<M>;
};

/** A last argument that may be left out unless it has a required field. */
export type Optional<Fields> = Record<never, never> extends Fields ? [options?: Fields] : [options: Fields];

export interface NewInstance<M extends Machine> {
  readonly id?: string;
  /** Fields that have a default may be left out. */
  readonly data?: unknown extends DataOf<M> ? object : Partial<DataOf<M>>;
  /** A stored state to resume in. Its enter action and hook do not run. */
  readonly state?: StateOf<M>;
  readonly machineVersion?: number;
}

export interface WriteOptions {
  /** A repeat with the same key has no effect, and gets the first answer. Default: a new key for each call. */
  readonly idempotencyKey?: string;
  /** Refuse with 412 unless the instance is at this version. */
  readonly ifVersion?: number;
  /** The same with a snapshot's `etag`, which also serves after a quiet change, or for an id that was used before. */
  readonly ifMatch?: string;
  readonly signal?: AbortSignal;
}

export interface InstanceFilter<M extends Machine = Machine> {
  readonly state?: StateOf<M> | readonly StateOf<M>[];
  /** In their state for longer than this. */
  readonly longerThan?: Duration;
  readonly labels?: Readonly<Record<string, string>>;
  /** `machine/id`. */
  readonly parent?: string;
  /** Only those that have a problem. */
  readonly problem?: true;
}

/** Which instances to act on: those that match a filter, those that are named, or all. */
export interface BulkOptions<M extends Machine = Machine>
  extends InstanceFilter<M>,
    Omit<WriteOptions, 'ifVersion' | 'ifMatch'> {
  /** One with an `etag` is skipped if it has changed since. A dry run's results fit here. */
  readonly instances?: readonly (string | { readonly id: string; readonly etag?: string })[];
  readonly all?: boolean;
  readonly dryRun?: boolean;
  readonly onProgress?: (done: number) => void;
}

export interface MigrationOptions {
  /** Default: the newest version. */
  readonly to?: number;
  /** Default: every version before `to`. */
  readonly from?: number;
  /** Old state to new. A state that is left out keeps its name. */
  readonly states?: Readonly<Record<string, string>>;
  /** Fields of the data that may be erased, if the new version's schema lacks them. */
  readonly drop?: readonly string[];
  readonly dryRun?: boolean;
  readonly onProgress?: (migrated: number, total: number) => void;
}

export interface FeedOptions {
  /** From an earlier page, or `now`, or `oldest`. */
  readonly cursor?: string;
  readonly machine?: string | readonly string[];
  /** Only changes that enter one of these. */
  readonly state?: string | readonly string[];
  readonly id?: string;
  readonly signal?: AbortSignal;
}
