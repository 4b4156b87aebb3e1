import type { InvocationContext } from '@azure/functions';
import { type DurableClient, EntityId, getClient, OrchestrationRuntimeStatus } from 'durable-functions';
import { z } from 'zod';
import { mapLimited } from '../../base/map-limited.js';
import {
  ALARM_ORCHESTRATOR,
  ENTITY_NAME,
  HOOK_ORCHESTRATOR,
  HOOK_ORCHESTRATOR_V1,
  type Operation,
  wrap,
} from '../operations.js';
import type { AlarmInput, HookInput } from './orchestrators.js';

const { Completed, Failed, Terminated, Pending, Running } = OrchestrationRuntimeStatus;
const ENTITY_PAGE_SIZE = 200;
const PURGE_PAGE_SIZE = 1000;
const PURGES_AT_ONCE = 50;
const ORCHESTRATORS = [ALARM_ORCHESTRATOR, HOOK_ORCHESTRATOR, HOOK_ORCHESTRATOR_V1];
const ENTITY_PREFIX = `@${ENTITY_NAME}@`;
const CONTINUATION = 'x-ms-continuation-token';
/** Microsoft's engine marks the last page with "null" in base64. */
const LAST_PAGE = 'bnVsbA==';

export interface EntityQuery {
  readonly touchedSince?: number;
  readonly cursor?: string;
  /** The embedded engine otherwise pauses between pages, to leave time to requests. */
  readonly isUrgent?: boolean;
}

export interface EntityPage {
  readonly items: readonly { key: string; stored: unknown }[];
  readonly cursor: string | undefined;
}

const entityPageSchema = z.array(
  z.object({ entityId: z.object({ key: z.string() }), state: z.unknown().optional() }),
);

const orchestrationPageSchema = z.array(
  z.object({ instanceId: z.string(), name: z.string().nullish(), input: z.unknown().optional() }),
);

/** Any other status, such as one with a field that we do not know, may be that of an entity in use. */
const endedEntitySchema = z.object({
  instanceId: z.string().startsWith(ENTITY_PREFIX),
  lastUpdatedTime: z.string(),
  customStatus: z.strictObject({
    entityExists: z.literal(false).optional(),
    queueSize: z.literal(0).optional(),
  }),
});

export interface OrchestrationPage {
  readonly items: z.output<typeof orchestrationPageSchema>;
  readonly cursor: string | undefined;
}

/** Private parts of the SDK's client. The engine can list in pages, but the SDK has no method for it. */
interface ClientInternals {
  clientData: { rpcBaseUrl: string };
  axiosInstance: { get(url: string, options: object): Promise<EngineAnswer> };
}

interface EngineAnswer {
  status: number;
  data: unknown;
  headers: Record<string, unknown>;
}

/** Everything that the app asks of the Durable engine from outside an orchestration. */
export class EngineClient {
  #client: DurableClient | undefined;

  /** The client's binding is the same in every invocation of a process, and slow to read. */
  attach(context: InvocationContext): void {
    this.#client ??= getClient(context);
  }

  async signal(key: string, operation: Operation): Promise<void> {
    await this.client.signalEntity(new EntityId(ENTITY_NAME, key), operation.op, wrap(operation));
  }

  /** Gives the id of its orchestration. */
  startAlarm(input: AlarmInput): Promise<string> {
    return this.client.startNew(ALARM_ORCHESTRATOR, { input });
  }

  async terminate(instanceId: string): Promise<void> {
    await this.client.terminate(instanceId, 'deleted');
  }

  /** Does nothing if an orchestration with this id is at work. */
  async startHook(instanceId: string, input: HookInput): Promise<void> {
    try {
      await this.client.startNew(HOOK_ORCHESTRATOR, { instanceId, input });
    } catch (error) {
      const status = await this.client.getStatus(instanceId).catch(() => undefined);
      if (status?.runtimeStatus !== Running && status?.runtimeStatus !== Pending) throw error;
    }
  }

  /** Purges one page, and gives the next one's cursor. By id, since a purge by age would also take a user's own. */
  async purgeFinished(createdBefore: number, cursor: string | undefined): Promise<string | undefined> {
    const createdTimeTo = new Date(createdBefore).toISOString();
    const page = await this.orchestrations(
      { createdTimeTo, runtimeStatus: `${Completed},${Terminated}`, showInput: 'false' },
      cursor,
    );
    await mapLimited(PURGES_AT_ONCE, page.items, ({ instanceId }) => this.purge(instanceId));
    return page.cursor;
  }

  async purge(instanceId: string): Promise<void> {
    await this.client.purgeInstanceHistory(instanceId);
  }

  failedOrchestrations(cursor: string | undefined): Promise<OrchestrationPage> {
    return this.orchestrations({ runtimeStatus: Failed, showInput: 'true' }, cursor);
  }

  /** A page of the engine's own list of entities, with their stored states. It may be empty with more to come. */
  async entities({ touchedSince, cursor, isUrgent }: EntityQuery): Promise<EntityPage> {
    const query: Record<string, string> = { top: String(ENTITY_PAGE_SIZE), fetchState: 'true' };
    if (isUrgent) query.urgent = 'true';
    if (touchedSince !== undefined) query.lastOperationTimeFrom = new Date(touchedSince).toISOString();
    const page = await this.page(`entities/${ENTITY_NAME}`, query, cursor);
    return {
      items: entityPageSchema
        .parse(page.data)
        .flatMap(({ entityId, state }) => (state ? [{ key: entityId.key, stored: state }] : [])),
      cursor: page.cursor,
    };
  }

  /** The entities that have no state, and that the engine still keeps. */
  async endedEntities(
    untouchedSince: number,
    cursor: string | undefined,
  ): Promise<{ keys: string[]; cursor: string | undefined }> {
    const query = {
      instanceIdPrefix: ENTITY_PREFIX,
      createdTimeTo: new Date(untouchedSince).toISOString(),
      showInput: 'false',
      top: String(PURGE_PAGE_SIZE),
    };
    const page = await this.page('instances/', query, cursor);
    const keys = z
      .array(z.unknown())
      .parse(page.data)
      .flatMap(
        (status) => endedEntitySchema.safeParse(status).data?.instanceId.slice(ENTITY_PREFIX.length) ?? [],
      );
    return { keys, cursor: page.cursor };
  }

  async hasEnded(key: string, untouchedSince: number): Promise<boolean> {
    const { data } = await this.get(`instances/${ENTITY_PREFIX}${key}`, { showInput: 'false' });
    return Date.parse(endedEntitySchema.safeParse(data).data?.lastUpdatedTime ?? '') < untouchedSince;
  }

  /** See purges.ts. */
  purgeEntity(key: string): Promise<void> {
    return this.purge(ENTITY_PREFIX + key);
  }

  /** How many requests and flushes wait in the engine's queues. Only the embedded engine can tell. */
  async backlog(): Promise<number | undefined> {
    const { status, data } = await this.get('signals', {});
    if (status !== 200) return undefined;
    const { request = 0, flush = 0 } = z.record(z.string(), z.number()).parse(data);
    return request + flush;
  }

  /** Only ours. */
  private async orchestrations(
    query: Record<string, string>,
    cursor: string | undefined,
  ): Promise<OrchestrationPage> {
    const page = await this.page('instances/', { ...query, top: String(PURGE_PAGE_SIZE) }, cursor);
    const items = orchestrationPageSchema
      .parse(page.data)
      .filter(({ name }) => ORCHESTRATORS.includes(name ?? ''));
    return { items, cursor: page.cursor };
  }

  private async page(
    path: string,
    query: Record<string, string>,
    cursor: string | undefined,
  ): Promise<{ data: unknown; cursor: string | undefined }> {
    const { status, data, headers } = await this.get(path, query, cursor ? { [CONTINUATION]: cursor } : {});
    if (status !== 200) throw new Error(`The engine answered ${status} when asked for its ${path}`);
    const next = headers[CONTINUATION];
    return { data, cursor: typeof next === 'string' && next !== '' && next !== LAST_PAGE ? next : undefined };
  }

  private get(path: string, query: Record<string, string>, headers: object = {}): Promise<EngineAnswer> {
    const { clientData, axiosInstance } = this.client as unknown as ClientInternals;
    const { href } = new URL(`${path}?${new URLSearchParams(query)}`, clientData.rpcBaseUrl);
    return axiosInstance.get(href, { headers });
  }

  private get client(): DurableClient {
    if (!this.#client) throw new Error('The Durable client is not available before the first invocation');
    return this.#client;
  }
}
