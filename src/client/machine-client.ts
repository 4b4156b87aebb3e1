import { randomUUID } from 'node:crypto';
import type { Duration } from '../base/duration.js';
import type { Machine, StateOf } from '../core/index.js';
import type { MachineView } from '../definitions/document.js';
import type { BroadcastResult } from '../features/machines/broadcast-schemas.js';
import type { VersionView } from '../features/machines/machine-schemas.js';
import type { HistoryView } from '../features/machines/schemas.js';
import type { CallOptions, Connection } from './connection.js';
import { ArgumentError } from './errors.js';
import { type MigrationResult, runMigration } from './migration.js';
import { joined, keyFor, PAGE_SIZE, queryOf, segment, WRITES_PER_REQUEST } from './requests.js';
import type {
  EventFields,
  InstanceFilter,
  InstanceOf,
  MigrationOptions,
  NewInstance,
  Optional,
  PublicEvent,
  WriteOptions,
} from './types.js';
import { type Poll, waitForState } from './waiting.js';

export interface SendAllOptions<M extends Machine>
  extends InstanceFilter<M>,
    Omit<WriteOptions, 'ifVersion' | 'ifMatch'> {
  /** Needed when there is no filter. */
  readonly all?: boolean;
  readonly dryRun?: boolean;
  readonly onProgress?: (done: number) => void;
}

/** One machine and its instances. Methods throw an `ApiError` or a `ConnectionError`. */
export class MachineClient<M extends Machine = Machine> {
  readonly #path: string;

  constructor(
    private readonly connection: Connection,
    readonly name: string,
  ) {
    this.#path = `/api/machines/${segment(name, 'machine name')}`;
  }

  definition(version?: number): Promise<MachineView> {
    return this.request('GET', '', { query: { version } });
  }

  async versions(): Promise<VersionView[]> {
    return (await this.request<{ items: VersionView[] }>('GET', '/versions')).items;
  }

  async graph(format: 'svg' | 'dot' | 'mermaid' = 'svg', version?: number): Promise<string> {
    const options = { query: { format, version }, retries: this.connection.retries };
    return (await this.connection.call('GET', `${this.#path}/graph`, options)).text;
  }

  counts(): Promise<{ counts: Record<StateOf<M>, number>; total: number }> {
    return this.request('GET', '/counts');
  }

  /** Deletes the machine itself, which must have no instances. */
  async undefine(): Promise<void> {
    await this.request('DELETE', '', { retries: 0 });
  }

  create(instance: NewInstance<M> = {}, options: WriteOptions = {}): Promise<InstanceOf<M>> {
    // With the caller's own key, the service derives the id, so that a repeat finds the same instance.
    const id = instance.id ?? (options.idempotencyKey === undefined ? randomUUID() : undefined);
    return this.write('POST', '/instances', { ...instance, id }, options);
  }

  /** Resolves once the event is stored. `reply` is what an action gave to `step.reply`. */
  send<Event extends PublicEvent<M>>(
    id: string,
    event: Event,
    ...[options]: Optional<EventFields<M, Event> & WriteOptions>
  ): Promise<InstanceOf<M> & { reply?: unknown }> {
    const { data, to, ...write }: { data?: unknown; to?: string } & WriteOptions = options ?? {};
    return this.write('POST', `${instancePath(id)}/events`, { event, data, to }, write);
  }

  delete(id: string, options: WriteOptions = {}): Promise<InstanceOf<M>> {
    return this.write('DELETE', instancePath(id), undefined, options);
  }

  /** Tries the instance's failed work again now. */
  retry(id: string, options: WriteOptions = {}): Promise<InstanceOf<M>> {
    return this.write('POST', `${instancePath(id)}/retry`, undefined, options);
  }

  /** Gives up the work of the problem that the instance shows. */
  dismiss(id: string, options: WriteOptions = {}): Promise<InstanceOf<M>> {
    return this.write('POST', `${instancePath(id)}/dismiss`, undefined, options);
  }

  get(id: string): Promise<InstanceOf<M>> {
    return this.request('GET', instancePath(id));
  }

  /**
   * The instance once it is in one of the states. Throws a `WaitTimeoutError`, though the default is to wait
   * for ever, or an `ApiError` with the code `ended` if it reaches another state that is terminal.
   */
  async waitFor(
    id: string,
    state: StateOf<M> | readonly StateOf<M>[],
    { timeout, signal }: { timeout?: Duration; signal?: AbortSignal } = {},
  ): Promise<InstanceOf<M>> {
    const poll: Poll = (wait, seconds) =>
      this.request('GET', instancePath(id), { query: { wait, timeout: seconds }, signal });
    return (await waitForState(
      poll,
      (version) => this.definition(version),
      joined(state) ?? '',
      timeout,
    )) as InstanceOf<M>;
  }

  /** Every match, oldest first, read a page at a time. */
  list(filter: InstanceFilter<M> = {}, pageSize = PAGE_SIZE): AsyncGenerator<InstanceOf<M>> {
    return this.items('GET', '/instances', {
      query: { ...queryOf(filter), limit: Math.min(pageSize, PAGE_SIZE) },
    });
  }

  /** Oldest first. */
  history(id: string): AsyncGenerator<HistoryView> {
    return this.items('GET', `${instancePath(id)}/history`, { query: { limit: PAGE_SIZE } });
  }

  /** Sends one event to every match, and gives a result for each. */
  async sendAll<Event extends PublicEvent<M>>(
    event: Event,
    options: EventFields<M, Event> & SendAllOptions<M>,
  ): Promise<BroadcastResult[]> {
    const { data, to, all, dryRun, idempotencyKey, signal, onProgress } = options;
    const results: BroadcastResult[] = [];
    const pages = this.items<BroadcastResult>('POST', '/events', {
      query: { ...queryOf(options), all, dryRun, limit: WRITES_PER_REQUEST },
      body: { event, data, to },
      headers: { 'idempotency-key': keyFor(idempotencyKey) },
      signal,
    });
    for await (const result of pages) {
      results.push(result);
      onProgress?.(results.length);
    }
    return results;
  }

  /** Moves instances to another version. Refused, with none moved, if one would be stranded. Safe to repeat. */
  migrate(options: MigrationOptions = {}): Promise<MigrationResult> {
    return runMigration((body) => this.request('POST', '/migrations', { body }), options);
  }

  private request<Body>(method: string, path: string, options: CallOptions = {}): Promise<Body> {
    return this.connection.request(method, this.#path + path, {
      retries: this.connection.retries,
      ...options,
    });
  }

  private async *items<Item>(method: string, path: string, options: CallOptions): AsyncGenerator<Item> {
    let cursor: string | undefined;
    do {
      const query = { ...options.query, cursor };
      const page: { items: Item[]; cursor: string | null } = await this.request(method, path, {
        ...options,
        query,
      });
      yield* page.items;
      cursor = page.cursor ?? undefined;
    } while (cursor !== undefined);
  }

  /** The key makes it safe to repeat, whether the answer was lost or only slow to come. */
  private async write(
    method: string,
    path: string,
    body: unknown,
    options: WriteOptions,
  ): Promise<InstanceOf<M>> {
    const { idempotencyKey, ifVersion, ifMatch, signal } = options;
    if (ifVersion !== undefined && ifMatch !== undefined)
      throw new ArgumentError('Give a version or an ETag, not both.');
    const headers = {
      'idempotency-key': keyFor(idempotencyKey),
      'if-match': ifMatch ?? ifVersion?.toString(),
    };
    for (;;) {
      const answer = await this.request<InstanceOf<M> | { status: 'queued' }>(method, path, {
        body,
        headers,
        signal,
      });
      if ('state' in answer) return answer;
    }
  }
}

function instancePath(id: string): string {
  return `/instances/${segment(id, 'id')}`;
}
