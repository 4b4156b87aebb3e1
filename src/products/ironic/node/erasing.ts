import { isFake } from '../drivers/options.js';
import type { NodeData } from './data.js';
import { nameOf } from './describe.js';
import type { NamedStep, Operation } from './operation.js';

// Whether a server may still hold what its last tenant left.

export const TURNED_OFF = 'automated cleaning is turned off';

const DISK_ERASING = [
  'deploy.erase_devices',
  'deploy.erase_devices_metadata',
  'deploy.erase_devices_express',
];

interface NodeInState {
  readonly state: string;
  readonly data: Readonly<NodeData>;
}

export const erasesDisks = (step: NamedStep): boolean => DISK_ERASING.includes(nameOf(step));

export function isDeployedState(state: string): boolean {
  return !/^(enroll|verifying|manageable|available|clean|inspect)/.test(state);
}

/** A node that 0.1.0 stored has no record of it, and is given the doubt until its history has been read. */
export function holdsTenantData({ state, data }: NodeInState): boolean {
  const { holdsData, cleaning } = data;
  const wasSkipped = cleaning?.result === 'skipped' && cleaning.reason !== TURNED_OFF;
  return !isFake(data) && (holdsData ?? (isDeployedState(state) || wasSkipped));
}

export function owesErase(node: NodeInState): boolean {
  return holdsTenantData(node) || (node.data.eraseOwed && !isFake(node.data));
}

export function setsOutToErase({ kind, skipped, steps }: Operation): boolean {
  return kind === 'clean' && !skipped && (steps?.some(erasesDisks) ?? true);
}

/** An erase has failed, or would if the operation ended now. One that has not touched the server has spoilt nothing. */
export function isHalfErased(node: NodeData): boolean {
  const { eraseOwed, operation } = node;
  return (
    eraseOwed ||
    (operation !== null && setsOutToErase(operation) && (operation.touched === true || isFake(node)))
  );
}
