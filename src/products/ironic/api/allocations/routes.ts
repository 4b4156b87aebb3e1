import { randomUUID } from 'node:crypto';
import type { Hono } from 'hono';
import type { Services } from '../../../../kit/index.js';
import { type ApiContext, type ApiEnv, callerOf, parseInput } from '../../../../kit/index.js';
import { nodesIn } from '../../node/instances.js';
import { answer, conflict, ignoreNotFound, invalid, notFound } from '../answers.js';
import { requireVersion } from '../negotiation.js';
import { mismatch } from '../nodes/allocation.js';
import { findNode, type Node, nodeInPath } from '../nodes/lookup.js';
import type { Stored } from '../records/kind.js';
import { RecordRoutes } from '../records/routes.js';
import { readNew } from '../requests.js';
import { orNull, text, uuid } from '../values.js';
import { SINCE } from '../versions.js';
import { type AllocationData, allocationKind, askedFields } from './kind.js';
import { ALLOCATION_WAIT_MS, untilReleased } from './machine.js';
import { holderOf } from './reserve.js';

type Allocation = Stored<AllocationData>;

const newAllocation = askedFields.extend({ uuid: orNull(uuid), node: orNull(text) });

export class AllocationRoutes extends RecordRoutes<AllocationData> {
  constructor(services: Services) {
    super(services, allocationKind);
  }

  override addTo(app: Hono<ApiEnv>): void {
    super.addTo(app);
    app.get('/v1/nodes/:node/allocation', async (c) => this.show(c, await this.ofNode(c)));
    app.delete('/v1/nodes/:node/allocation', async (c) => {
      await this.remove(c, await this.ofNode(c));
      return answer(c, 204);
    });
  }

  /** One whose node has just been torn down is as good as gone, so a read waits until it is. */
  protected override async inPath(c: ApiContext): Promise<Allocation> {
    const allocation = await super.inPath(c);
    if (allocation.state !== 'active' || (await holderOf(this.services, allocation.id))) return allocation;
    await untilReleased(this.services, allocation.id);
    return super.inPath(c);
  }

  protected override async create(c: ApiContext): Promise<Allocation> {
    const {
      uuid: given,
      node: ident,
      ...asked
    } = parseInput(newAllocation, readNew(c, 'allocations'), 'The allocation');
    const candidates = await Promise.all(
      asked.candidate_nodes.map((name) => findNode(c, this.services, name, 400)),
    );
    const data = {
      ...asked,
      candidate_nodes: candidates.map(({ id }) => id),
      node_uuid: null,
      last_error: null,
    };
    if (ident !== null) {
      requireVersion(c, SINCE.allocationBackfill, 'Naming the node of an allocation', 400);
      return this.backfill(c, await findNode(c, this.services, ident, 400), given, data);
    }
    if (!data.resource_class)
      throw invalid('An allocation needs a resource_class, unless it names its node.');
    return this.records.create(given ?? randomUUID(), data, callerOf(c));
  }

  protected override async remove(c: ApiContext, { id }: Allocation): Promise<void> {
    await this.settled(id);
    const holder = await holderOf(this.services, id);
    const deallocate = { name: 'deallocate', data: { uuid: id } };
    if (
      holder &&
      (await nodesIn(this.services).call(holder.id, deallocate, callerOf(c)).catch(ignoreNotFound))
    )
      await untilReleased(this.services, id);
    else await this.records.instances.delete(id, callerOf(c));
  }

  /** Records a deployment that exists. The answer waits for the outcome, and a failure leaves nothing behind. */
  private async backfill(
    c: ApiContext,
    node: Node,
    given: string | null,
    asked: AllocationData,
  ): Promise<Allocation> {
    const id = given ?? node.data.instance_uuid ?? randomUUID();
    const data = {
      ...asked,
      resource_class: asked.resource_class || node.data.resource_class,
      node_uuid: node.id,
    };
    const isCandidate = data.candidate_nodes.length === 0 || data.candidate_nodes.includes(node.id);
    const fault = isCandidate
      ? mismatch(node, { ...data, uuid: id, backfill: true })
      : 'is not among candidate_nodes';
    if (fault) throw conflict(`The allocation cannot be backfilled, since node ${node.id} ${fault}.`);
    await this.records.create(id, data, callerOf(c));
    const allocation = await this.settled(id);
    if (allocation.state !== 'error') return allocation;
    await this.remove(c, allocation);
    throw conflict(`The allocation cannot be backfilled. ${allocation.data.last_error}`);
  }

  private settled(id: string): Promise<Allocation> {
    return this.records.instances.waitFor(id, ({ state }) => state !== 'allocating', ALLOCATION_WAIT_MS);
  }

  private async ofNode(c: ApiContext): Promise<Allocation> {
    const { id, data } = await nodeInPath(c, this.services);
    if (data.allocation_uuid === null) throw notFound(`Node ${id} has no allocation.`);
    return this.records.get(data.allocation_uuid);
  }
}
