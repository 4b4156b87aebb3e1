import type { HistoryRow, Services } from '../../../kit/index.js';
import { isFake } from '../drivers/options.js';
import { holdsTenantData, isDeployedState, TURNED_OFF } from '../node/erasing.js';
import { type NodeInstance, nodesIn } from '../node/instances.js';

// 0.1.0 did not record whether a node's disks hold a tenant's data. Its history tells.

const PAGE_ROWS = 500;
const ERASED = /Done: deploy\.erase_devices/;

/** The node, once it knows whether it owes an erase. */
export async function withDebtKnown(services: Services, node: NodeInstance): Promise<NodeInstance> {
  const { id, state, data } = node;
  if (
    data.holdsData !== undefined ||
    data.lastOperation === null ||
    data.operation ||
    isFake(data) ||
    isDeployedState(state)
  )
    return node;
  const event = { name: 'settle_debt', data: { holdsData: await replay(services, node) } };
  return (await nodesIn(services).send(id, event, { by: 'upgrade' })).instance;
}

async function replay(services: Services, node: NodeInstance): Promise<boolean> {
  let holdsData: boolean | undefined;
  let rows: HistoryRow[] = [];
  do {
    rows = await nodesIn(services).history(node, { afterVersion: rows.at(-1)?.version, limit: PAGE_ROWS });
    for (const { from, to, note = '' } of rows) {
      if (from === null) holdsData = false;
      if (to !== null && isDeployedState(to)) holdsData = true;
      else if (ERASED.test(note) || note.includes(TURNED_OFF)) holdsData = false;
    }
  } while (rows.length > 0);
  // If the start of the history has expired, a skipped cleaning may have followed a deploy.
  return holdsData ?? holdsTenantData(node);
}
