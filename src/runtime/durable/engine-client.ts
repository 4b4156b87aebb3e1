import type { InvocationContext } from '@azure/functions';
import { type DurableClient, EntityId, getClient, OrchestrationRuntimeStatus } from 'durable-functions';
import { z } from 'zod';
import { ALARM_ORCHESTRATOR, ENTITY_NAME, HOOK_ORCHESTRATOR, type Operation, wrap } from '../operations.js';
import type { AlarmInput, HookInput } from './orchestrators.js';

const { Completed, Failed, Terminated, Pending, Running } = OrchestrationRuntimeStatus;
const ENTITY_PAGE_SIZE = 200;
const CONTINUATION = 'x-ms-continuation-token';
/** Microsoft's engine marks the last page with "null" in base64. */
const LAST_PAGE = 'bnVsbA==';

export interface EntityPage {
  readonly items: readonly { key: string; stored: unknown }[];
  readonly cursor: string | undefined;
}

const entityPageSchema = z.array(
  z.object({ entityId: z.object({ key: z.string() }), state: z.unknown().optional() }),
);

/** Private parts of the SDK's client. The engine can list entities in pages, but the SDK has no method for it. */
interface ClientInternals {
  clientData: { rpcBaseUrl: string };
  axiosInstance: {
    get(
      url: string,
      options: object,
    ): Promise<{ status: number; data: unknown; headers: Record<string, unknown> }>;
  };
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

  async startAlarm(input: AlarmInput): Promise<void> {
    await this.client.startNew(ALARM_ORCHESTRATOR, { input });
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

  /** To the engine, entities are orchestrations too. Without the filter on status, this would erase them all. */
  async purgeFinished(createdBefore: number): Promise<number> {
    const { instancesDeleted } = await this.client.purgeInstanceHistoryBy({
      createdTimeFrom: new Date(0),
      createdTimeTo: new Date(createdBefore),
      runtimeStatus: [Completed, Failed, Terminated],
    });
    return instancesDeleted;
  }

  /** A page of the engine's own list of entities, with their stored states. It may be empty with more to come. */
  async entities({ touchedSince, cursor }: { touchedSince?: number; cursor?: string }): Promise<EntityPage> {
    const { clientData, axiosInstance } = this.client as unknown as ClientInternals;
    const url = new URL(
      `entities/${ENTITY_NAME}?top=${ENTITY_PAGE_SIZE}&fetchState=true`,
      clientData.rpcBaseUrl,
    );
    if (touchedSince !== undefined)
      url.searchParams.set('lastOperationTimeFrom', new Date(touchedSince).toISOString());
    const page = await axiosInstance.get(url.href, { headers: cursor ? { [CONTINUATION]: cursor } : {} });
    if (page.status !== 200)
      throw new Error(`The engine answered ${page.status} when asked for its entities`);

    const next = page.headers[CONTINUATION];
    return {
      items: entityPageSchema
        .parse(page.data)
        .flatMap(({ entityId, state }) => (state ? [{ key: entityId.key, stored: state }] : [])),
      cursor: typeof next === 'string' && next !== '' && next !== LAST_PAGE ? next : undefined,
    };
  }

  private get client(): DurableClient {
    if (!this.#client) throw new Error('The Durable client is not available before the first invocation');
    return this.#client;
  }
}
