import { Problem, type Services } from '../../../kit/index.js';
import type { NodeData } from '../node/data.js';
import { type NodeInstance, nodesIn } from '../node/instances.js';
import { type Claim, claimOf, drivesItsServer, duplicateText, isSameServer } from './duplicates.js';
import { serverKey } from './identity.js';
import { withDebtKnown } from './stored-debts.js';

interface Seen extends Pick<NodeInstance, 'id' | 'state'> {
  readonly data: Pick<NodeData, 'name'>;
  readonly claim: Claim;
  readonly problem: string | null;
}

/** For the writes. Each is made once, so the next audit goes on with those that are left. */
const BUDGET_MS = 240_000;

/** Looks at every node: gives duplicates their problem, ends those that are over, and settles stored nodes' debts. */
export async function auditServers(services: Services): Promise<void> {
  const stopAt = Date.now() + BUDGET_MS;
  const all: Seen[] = [];
  const groups = new Map<string, Seen[]>();
  for await (const node of nodesIn(services).scan({})) {
    if (Date.now() < stopAt - BUDGET_MS / 2) await withDebtKnown(services, node).catch(ignoreRefusal);
    const { id, state, data, problems } = node;
    const problem = problems?.find(({ kind }) => kind === 'reported')?.cause ?? null;
    const seen = { id, state, data: { name: data.name }, claim: claimOf(data), problem };
    all.push(seen);
    if (!drivesItsServer(state)) continue;
    for (const key of groupsOf(seen.claim)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key)?.push(seen);
    }
  }
  for (const { id, state, claim, problem } of all) {
    const near = drivesItsServer(state) ? groupsOf(claim).flatMap((key) => groups.get(key) ?? []) : [];
    const twin = near.find((other) => other.id !== id && isSameServer(claim, other.claim));
    const cause = twin ? `${duplicateText(twin)}.` : null;
    if (cause !== problem && Date.now() < stopAt)
      await nodesIn(services)
        .enqueue(id, { name: 'audit', data: { cause } }, { by: 'audit' })
        .catch(ignoreRefusal);
  }
}

function groupsOf({ place, server }: Claim): string[] {
  return [place?.endpoint, serverKey(server)].filter((key) => key !== undefined);
}

/** The node has been deleted or is busy. The next audit comes back to it. */
function ignoreRefusal(error: unknown): void {
  if (!(error instanceof Problem)) throw error;
}
