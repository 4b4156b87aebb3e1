import { randomUUID } from 'node:crypto';
import type { Duration } from '../base/duration.js';
import type { Machine, StateOf } from '../core/index.js';
import type { MachineView } from '../definitions/document.js';
import type { BulkResult } from '../features/machines/bulk-schemas.js';
import type { PauseView, VersionView } from '../features/machines/machine-schemas.js';
import type { HistoryView } from '../features/machines/schemas.js';
import type { CallOptions, Connection } from './connection.js';
import { ArgumentError } from './errors.js';
import { type MigrationResult, runMigration } from './migration.js';
import { joined, keyFor, PAGE_SIZE, queryOf, segment, WRITES_PER_REQUEST } from './requests.js';
import type {
  BulkOptions,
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

  counts(): Promise<{
    counts: Record<StateOf<M>, number>;
    total: number;
    problems?: { counts: Partial<Record<StateOf<M>, number>>; total: number };
  }> {
    return this.request('GET', '/counts');
  }

  /** How many instances match. If it is not `complete`, there are at least that many. */
  count(filter: InstanceFilter<M> = {}): Promise<{ count: number; complete: boolean }> {
    return this.request('GET', '/count', { query: queryOf(filter) });
  }

  /** Puts off every call of the machine's hooks. Events and timers go on. */
  pause(reason?: string): Promise<PauseView> {
    return this.request('POST', '/pause', { body: { reason } });
  }

  /** Ends the pause, and gives a result for each instance that had a call put off. Safe to repeat. */
  resume({ onProgress, signal }: Pick<BulkOptions, 'onProgress' | 'signal'> = {}): Promise<BulkResult[]> {
    return collect(
      [this.items('POST', '/resume', { query: { limit: WRITES_PER_REQUEST }, signal })],
      onProgress,
    );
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

  /** With `children`, all its descendants follow it. */
  delete(
    id: string,
    { children, ...options }: WriteOptions & { children?: boolean } = {},
  ): Promise<InstanceOf<M> & { descendants?: number }> {
    return this.write('DELETE', instancePath(id) + (children ? '?children=true' : ''), undefined, options);
  }

  /** Moves an instance to a state, whatever its table says. It starts hooks or children only with `runHooks`. */
  move(
    id: string,
    to: StateOf<M>,
    { reason, runHooks, ...options }: WriteOptions & { reason: string; runHooks?: boolean },
  ): Promise<InstanceOf<M>> {
    return this.write('POST', `${instancePath(id)}/move`, { to, reason, runHooks }, options);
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

  /** Sends one event to many instances, and gives a result for each. */
  sendAll<Event extends PublicEvent<M>>(
    event: Event,
    options: EventFields<M, Event> & BulkOptions<M>,
  ): Promise<BulkResult[]> {
    return this.bulk('/events', options, { event, data: options.data, to: options.to });
  }

  /** Tries the failed work of many instances again. With no filter, of all that have a problem. */
  retryAll(options: BulkOptions<M> = {}): Promise<BulkResult[]> {
    return this.bulk('/retry', options);
  }

  deleteAll(options: BulkOptions<M> & { children?: boolean }): Promise<BulkResult[]> {
    return this.bulk('/delete', options, {}, { children: options.children });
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

  private async bulk(
    path: string,
    options: BulkOptions<M>,
    body: object = {},
    more: CallOptions['query'] = {},
  ): Promise<BulkResult[]> {
    const { instances, all, dryRun, idempotencyKey, signal, onProgress } = options;
    const query = { ...queryOf(options), ...more, all, dryRun, limit: WRITES_PER_REQUEST };
    const headers = { 'idempotency-key': keyFor(idempotencyKey) };
    const parts = (instances ? partsOf(instances) : [undefined]).map((part) =>
      this.items<BulkResult>('POST', path, { query, body: { ...body, instances: part }, headers, signal }),
    );
    return collect(parts, onProgress);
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

/** A selection in parts that each fit one request, with each id once. */
function partsOf(instances: NonNullable<BulkOptions['instances']>): { id: string; etag?: string }[][] {
  const named = instances.map((each) =>
    typeof each === 'string' ? { id: each } : { id: each.id, etag: each.etag },
  );
  const distinct = [...new Map(named.map((each) => [each.id, each])).values()];
  return Array.from({ length: Math.ceil(distinct.length / WRITES_PER_REQUEST) }, (_, index) =>
    distinct.slice(index * WRITES_PER_REQUEST, (index + 1) * WRITES_PER_REQUEST),
  );
}

async function collect(
  parts: readonly AsyncIterable<BulkResult>[],
  onProgress: BulkOptions['onProgress'],
): Promise<BulkResult[]> {
  const results: BulkResult[] = [];
  for (const part of parts)
    for await (const result of part) {
      results.push(result);
      onProgress?.(results.length);
    }
  return results;
}
