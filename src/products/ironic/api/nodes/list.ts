import { z } from 'zod';
import type { ApiContext, Services } from '../../../../kit/index.js';
import type { NodeData } from '../../node/data.js';
import { nodesIn } from '../../node/instances.js';
import { NODE_STATES } from '../../node/states.js';
import { CONDUCTOR } from '../conductors.js';
import { answerList, pagingParameters, readListQuery, type Selection } from '../listing.js';
import { chassisKind } from '../records/chassis.js';
import { Records } from '../records/records.js';
import { commaList, flag, uuid } from '../values.js';
import { findNode, type Node } from './lookup.js';
import { nodeList } from './view.js';

const anyText = z.string().optional();

const listQuery = z.strictObject({
  ...pagingParameters,
  provision_state: z.enum(NODE_STATES, 'is not a provision state').optional(),
  fault: z.enum(['power failure', 'clean failure', 'rescue abort failure', 'service failure']).optional(),
  instance_uuid: uuid.optional(),
  chassis_uuid: uuid.optional(),
  associated: flag.optional(),
  maintenance: flag.optional(),
  retired: flag.optional(),
  sharded: flag.optional(),
  shard: commaList.optional(),
  driver: anyText,
  resource_class: anyText,
  owner: anyText,
  lessee: anyText,
  project: anyText,
  conductor: anyText,
  conductor_group: anyText,
  description_contains: anyText,
  instance_name: anyText,
  parent_node: anyText,
  include_children: flag.optional(),
});

type Query = z.output<typeof listQuery>;
type Test = (data: NodeData) => boolean;

export async function listNodes(c: ApiContext, services: Services): Promise<Response> {
  const query = readListQuery(c, nodeList, listQuery);
  const chassis = c.req.param('chassis') ?? query.chassis_uuid;
  if (chassis !== undefined) query.chassis_uuid = (await new Records(services, chassisKind).get(chassis)).id;
  if (query.parent_node !== undefined)
    query.parent_node = (await findNode(c, services, query.parent_node)).id;
  // The default group's name is empty.
  if (c.req.query('conductor_group') === '') query.conductor_group = '';
  return answerList(c, services, nodeList, nodesIn(services), query, await select(services, query));
}

async function select(services: Services, query: Query): Promise<Selection<NodeData>> {
  if (query.conductor !== undefined && query.conductor !== CONDUCTOR) return { only: [] };
  const { provision_state: state, instance_uuid: instance, shard } = query;
  const { driver, resource_class, owner, lessee, chassis_uuid, fault, maintenance, retired, associated } =
    query;
  const labels = {
    ...{ driver, resource_class, owner, lessee, chassis_uuid, fault, maintenance, retired, associated },
    conductor_group: query.conductor_group?.toLowerCase() || undefined,
    parent_node: query.parent_node,
    shard: shard?.length === 1 ? shard[0] : undefined,
  };
  const tests = unindexedTests(query);
  const keep = ({ data }: Node): boolean => tests.every((test) => test(data));
  if (instance === undefined) return { states: state && [state], labels, keep };

  const node = await nodesIn(services).findUnique('instance_uuid', instance);
  const fields: Record<string, unknown> = { ...node?.data, associated: true };
  const fits = Object.entries(labels).every(([name, value]) => value === undefined || fields[name] === value);
  return { only: fits && node?.state === (state ?? node?.state) ? [node] : [], keep };
}

function unindexedTests({
  shard,
  sharded,
  project,
  conductor_group: group,
  description_contains,
  instance_name,
  instance_uuid,
  parent_node,
  include_children,
}: Query): Test[] {
  const words = description_contains?.toLowerCase();
  const tests: (Test | false)[] = [
    shard !== undefined && shard.length > 1 && ((data) => shard.includes(data.shard ?? '')),
    sharded !== undefined && ((data) => (data.shard !== null) === sharded),
    project !== undefined && ((data) => data.owner === project || data.lessee === project),
    instance_name !== undefined && ((data) => data.instance_name === instance_name),
    !(include_children || parent_node || instance_uuid) && ((data) => !data.parent_node),
    group === '' && ((data) => data.conductor_group === ''),
    words !== undefined && ((data) => data.description?.toLowerCase().includes(words) ?? false),
  ];
  return tests.filter((test) => test !== false);
}
