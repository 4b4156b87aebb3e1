import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RestError, TableClient, TransactionAction } from '@azure/data-tables';
import { backoff } from '../../base/backoff.js';
import { type Page, StoreUnavailableError } from '../store.js';
import { KEY_END } from './keys.js';
import type { Properties } from './payload.js';

export const REQUEST_DEADLINE_MS = 20_000;
const MAX_PAGE = 1000;
const FIRST_PAGE = 32;
const PAGE_BYTES = 2_000_000;
const THROTTLED = { first: 250, longest: 4000 };

export type Row = { partitionKey: string; rowKey: string; etag: string } & Record<string, unknown>;

export type Write =
  | { kind: 'insert' | 'upsert'; key: string; properties: Properties }
  | { kind: 'replace'; key: string; properties: Properties; etag: string }
  | { kind: 'delete'; key: string };

/** Keys and conditions go into a filter as they are, so they come from `keys.ts` and never from a user. */
export interface Range {
  from: string;
  before: string;
  /** Further conditions. A filter takes 15 comparisons, and the range uses three. */
  hints?: string[];
  pageSize: number;
}

/** One Azure table. A failed condition is reported in the result. Any other failure is a StoreUnavailableError. */
export class Table {
  constructor(
    private readonly client: TableClient,
    private readonly guard?: () => Promise<void>,
  ) {}

  get name(): string {
    return this.client.tableName;
  }

  /** The same table, which awaits `guard` before each request and sends nothing if it throws. */
  guardedBy(guard: () => Promise<void>): Table {
    return new Table(this.client, guard);
  }

  async create(): Promise<void> {
    await this.request((options) => this.client.createTable(options));
  }

  get(partition: string, key: string): Promise<Row | undefined> {
    return this.request((options) => this.client.getEntity(partition, key, options) as Promise<Row>);
  }

  /** Follows continuation tokens, through empty pages too, and fetches a page only when it is needed. */
  scan(partition: string, range: Range): AsyncGenerator<Row> {
    return this.query(filterOf(partition, range), range.pageSize);
  }

  /** One request, or more if they come back empty. */
  async firstPage(partition: string, range: Range): Promise<Page<Row>> {
    const filter = filterOf(partition, range);
    for (
      let page = await this.fetch(filter, range.pageSize);
      ;
      page = await this.fetch(filter, range.pageSize, page.next)
    )
      if (page.rows.length > 0 || !page.next) return { items: page.rows, more: Boolean(page.next) };
  }

  /** The rows of every partition whose keys start with `keyPrefix`, in order, from just past `after`. */
  async *scanAll(
    keyPrefix: string,
    after: Pick<Row, 'partitionKey' | 'rowKey'> | undefined,
    pageSize: number,
  ): AsyncGenerator<Row> {
    const keys = `RowKey ge '${keyPrefix}' and RowKey lt '${keyPrefix}${KEY_END}'`;
    if (after) {
      const rest = `PartitionKey eq '${after.partitionKey}' and RowKey gt '${after.rowKey}'`;
      yield* this.query(`${rest} and ${keys}`, pageSize);
    }
    yield* this.query(`PartitionKey gt '${after?.partitionKey ?? ''}' and ${keys}`, pageSize);
  }

  /** The first row of each partition. */
  async *firstRows(select: string[]): AsyncGenerator<Row> {
    for (let after = ''; ; ) {
      const { value: row } = await this.query(`PartitionKey gt '${after}'`, 1, select).next();
      if (!row) return;
      yield row;
      after = row.partitionKey;
    }
  }

  /** False if the key is taken. */
  async insert(partitionKey: string, rowKey: string, properties: Properties): Promise<boolean> {
    const entity = { partitionKey, rowKey, ...properties };
    return (await this.request((options) => this.client.createEntity(entity, options))) !== undefined;
  }

  /** False if the row is gone or has changed. */
  async replace(
    partitionKey: string,
    rowKey: string,
    properties: Properties,
    etag: string,
  ): Promise<boolean> {
    const entity = { partitionKey, rowKey, ...properties };
    const answer = await this.request((options) =>
      this.client.updateEntity(entity, 'Replace', { ...options, etag }),
    );
    return answer !== undefined;
  }

  /** False if the row is gone or has changed. */
  async delete(partition: string, key: string, etag?: string): Promise<boolean> {
    const answer = await this.request((options) =>
      this.client.deleteEntity(partition, key, { ...options, etag }),
    );
    return answer !== undefined;
  }

  /** All the writes or none. Gives the new etags in order, or undefined if a condition failed. */
  async transact(partition: string, writes: Write[]): Promise<(string | undefined)[] | undefined> {
    const actions = writes.map((write) => toAction(partition, write));
    return this.request(async (options) => {
      const { subResponses } = await this.client.submitTransaction(actions, options);
      // The SDK throws only for a failure whose body has the usual shape, so the statuses are checked too.
      const failed = subResponses.find(({ status }) => status >= 300);
      if (failed || subResponses.length !== writes.length) {
        throw Object.assign(new Error('the transaction failed'), { statusCode: failed?.status });
      }
      return subResponses.map(({ etag }) => etag);
    });
  }

  private async *query(filter: string, pageSize: number, select?: string[]): AsyncGenerator<Row, undefined> {
    let continuationToken: string | undefined;
    let maxPageSize = Math.max(1, Math.min(pageSize, FIRST_PAGE));
    do {
      const { rows, next } = await this.fetch(filter, maxPageSize, continuationToken, select);
      yield* rows;
      continuationToken = next;
      // Nothing but a count bounds the size of an answer, so each page is sized by the rows of the last.
      const largest = rows.reduce((most, row) => Math.max(most, sizeOf(row)), 1);
      maxPageSize = Math.min(Math.max(maxPageSize * 2, pageSize), Math.ceil(PAGE_BYTES / largest), MAX_PAGE);
    } while (continuationToken);
  }

  private async fetch(
    filter: string,
    pageSize: number,
    continuationToken?: string,
    select?: string[],
  ): Promise<{ rows: Row[]; next?: string }> {
    const answer = await this.request((options) =>
      this.client
        .listEntities({ ...options, queryOptions: { filter, select } })
        .byPage({ maxPageSize: Math.min(pageSize, MAX_PAGE), continuationToken })
        .next(),
    );
    if (!answer) throw new StoreUnavailableError(`Azure Tables refused a query of ${this.name}.`);
    return { rows: answer.value, next: answer.value.continuationToken };
  }

  private async request<Answer>(
    send: (options: { abortSignal: AbortSignal }) => Promise<Answer>,
  ): Promise<Answer | undefined> {
    await this.guard?.();
    const abortSignal = AbortSignal.timeout(REQUEST_DEADLINE_MS);
    try {
      return await whileThrottled(() => send({ abortSignal }), abortSignal);
    } catch (cause) {
      const { statusCode, message, code } = cause as Error & { statusCode?: number; code?: string };
      const text = `${code ?? ''} ${message}`.trim();
      const aboutTheTable = /TableNotFound|TableBeingDeleted/.test(text);
      if (!aboutTheTable && [404, 409, 412].includes(statusCode ?? 0)) return undefined;
      const reason =
        abortSignal.aborted && !isThrottled(cause) ? `no answer in ${REQUEST_DEADLINE_MS / 1000} s` : text;
      throw new StoreUnavailableError(`Azure table ${this.name} cannot be used: ${reason}`, {
        cause,
      });
    }
  }
}

/** The SDK's own few retries are for lost connections. It does not see a refusal inside a transaction's answer at all. */
async function whileThrottled<Answer>(send: () => Promise<Answer>, signal: AbortSignal): Promise<Answer> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await send();
    } catch (error) {
      if (!isThrottled(error)) throw error;
      await sleep(backoff(attempt, THROTTLED, randomUUID()), undefined, { signal }).catch(() =>
        Promise.reject(error),
      );
    }
  }
}

function isThrottled(error: unknown): boolean {
  const { code, message, response } = error as RestError;
  return /ServerBusy|OperationTimedOut/.test(
    `${code} ${message} ${response?.headers.get('x-ms-error-code')}`,
  );
}

function filterOf(partition: string, { from, before, hints = [] }: Range): string {
  return [`PartitionKey eq '${partition}'`, `RowKey ge '${from}'`, `RowKey lt '${before}'`, ...hints].join(
    ' and ',
  );
}

function toAction(partitionKey: string, write: Write): TransactionAction {
  const key = { partitionKey, rowKey: write.key };
  switch (write.kind) {
    case 'insert':
      return ['create', { ...key, ...write.properties }];
    case 'upsert':
      return ['upsert', { ...key, ...write.properties }, 'Replace'];
    case 'replace':
      return ['update', { ...key, ...write.properties }, 'Replace', { etag: write.etag }];
    case 'delete':
      return ['delete', key];
  }
}

function sizeOf(row: Row): number {
  return Object.values(row).reduce<number>((sum, value) => sum + (Object(value).length ?? 0), 0);
}
