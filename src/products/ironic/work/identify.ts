import { done, type HookOutcome } from '../../../index.js';
import type { NodeData } from '../node/data.js';
import { holdsTenantData, owesErase } from '../node/erasing.js';
import type { WorkEvent } from '../node/event-names.js';
import { nodesIn } from '../node/instances.js';
import { isInBmcStep, type OperationKind } from '../node/operation.js';
import { type Bmc, type BmcPlace, isOtherServer, type ServerIdentity, systemName } from '../redfish/index.js';
import type { Identified } from '../servers/commands.js';
import { debtIdOf, debtsOf, leaveDebt } from '../servers/debts.js';
import { drivesItsServer, duplicateText, nodesOfServer } from '../servers/duplicates.js';
import { assertOwnServer, bmcPlaceOf, placeKey, serverKey } from '../servers/identity.js';
import { portMismatch, readMacs } from '../servers/ports.js';
import { TaskError, type Work } from './context.js';

/** These only read, and inspection is how wrong ports are put right. */
const READING: readonly OperationKind[] = ['verify', 'inspect', 'adopt'];
const MOST_MACS = 64;

/** Names one operation or request at one address. The server is checked once for each. */
function checkOf(node: NodeData): string {
  const place = bmcPlaceOf(node);
  return `${(node.requests[0] ?? node.operation)?.id} ${place && placeKey(place)}`;
}

/** Power and the indicator are how an operator finds out which server a node is. Tidying follows work that was checked. */
function needsPorts({ requests: [request], operation }: NodeData): boolean {
  if (!request) return operation !== null && !READING.includes(operation.kind);
  return !request.tidying && request.tasks.some((task) => task.do !== 'power' && task.do !== 'set_indicator');
}

/** A step at work checks the recorded identity at every look, and waits for its own server where `identify` would fail. */
export function isIdentified(node: NodeData): boolean {
  const { operation, requests, server } = node;
  const isInStep = requests.length === 0 && operation !== null && isInBmcStep(operation);
  return node.checked === checkOf(node) || (isInStep && serverKey(server) !== undefined);
}

/** Makes sure that the BMC belongs to this node's server, and that no other node has it. It writes nothing to the BMC. */
export async function identify(work: Work, bmc: Bmc): Promise<HookOutcome<WorkEvent>> {
  const { data } = work.hook;
  const operation = data.requests.length > 0 ? undefined : (data.operation ?? undefined);
  const { system: path, identity } = await bmc.readState();
  // Listing the NICs takes a slow BMC many seconds, which a power request is spared if there is other proof.
  const isProven = serverKey(identity) !== undefined && serverKey(identity) === serverKey(data.server);
  const macs = operation || needsPorts(data) || !isProven ? await readMacs(bmc) : [];
  const server = { ...identity, ...(macs.length > 0 && { macs: macs.slice(0, MOST_MACS) }) };
  const place = { endpoint: bmcPlaceOf(data)?.endpoint ?? '', system: systemName(path) };

  assertOwnServer(data, server);
  await assertOnlyNode(work, place, server);
  const mismatch = needsPorts(data) && (await portMismatch(work.services, work.hook.id, macs));
  if (mismatch) throw new TaskError(mismatch);
  await leaveDebtOfReplaced(work, server);
  const report: Identified = {
    server,
    checked: checkOf(data),
    system: { address: String(data.driver_info.redfish_address), path },
    debts: operation ? await newDebts(work, place, server) : [],
  };
  return done('identified', report);
}

async function assertOnlyNode(
  { services, hook }: Work,
  place: BmcPlace,
  server: ServerIdentity,
): Promise<void> {
  // Of two that are managed at once, neither has the better right.
  const counts = (state: string): boolean =>
    drivesItsServer(state) || (state === 'verifying' && hook.state === state);
  // A node that has strayed to this address is stopped by its own record, and must not hold up the server's own.
  const isOwn = Boolean(hook.data.server) && !isOtherServer(hook.data.server ?? {}, server);
  const hasStrayed = (other: NodeData): boolean => isOwn && isOtherServer(other.server ?? {}, server);
  const twin = (await nodesOfServer(services, place, server)).find(
    ({ id, state, data }) => id !== hook.id && counts(state) && !hasStrayed(data),
  );
  if (twin) throw new TaskError(duplicateText(twin));
}

/** The disks may have stayed with the server that the node is leaving. */
async function leaveDebtOfReplaced({ services, hook }: Work, found: ServerIdentity): Promise<void> {
  const { server, name } = hook.data;
  if (server && isOtherServer(server, found) && owesErase(hook))
    await leaveDebt(
      services,
      { place: undefined, server },
      { id: hook.runId, node: name ?? hook.id, eraseFailed: hook.data.eraseOwed },
    );
}

async function newDebts(
  { services, hook }: Work,
  place: BmcPlace,
  server: ServerIdentity,
): Promise<Identified['debts']> {
  const all = await debtsOf(services, { place, server });
  if (all.length === 0) return [];
  const known = [debtIdOf(await nodesIn(services).get(hook.id)), ...(hook.data.takenDebts ?? [])];
  const debts = all.filter(({ id }) => !known.includes(id));
  if (debts[0] && hook.data.operation?.kind === 'deploy' && !holdsTenantData(hook))
    throw new TaskError(
      `The server was not erased after its time as node ${debts[0].node}. Undeploy this node, which cleans it`,
    );
  return debts;
}
