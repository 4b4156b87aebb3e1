import { z } from 'zod';
import { option } from '../drivers/options.js';
import type { NodeData, NodeStep } from '../node/data.js';
import { clearFault, raiseFault } from '../node/maintenance.js';
import { proceed } from '../node/proceed.js';
import { addRequest } from '../node/requests.js';
import { POWER_OFF, POWER_ON } from '../node/sequences.js';
import { HEALTH_STATES } from '../redfish/index.js';
import { serverIdentity } from '../servers/identity.js';
import type { ProvisioningSettings } from '../settings.js';

// A node's side of the power sync.

/** The fleet is read in this many shares, spread over the interval. */
export const SYNC_SHARES = 12;
const FAILURES_BEFORE_FAULT = 3;

export const observationPayload = z.object({
  power: z.enum(['power on', 'power off']).optional(),
  health: z.enum(HEALTH_STATES).nullish(),
  error: z.string().optional(),
  /** For a node that has recorded none, as after an import. */
  server: serverIdentity.optional(),
  /** The service was restored and is not resumed, so its original may have made the change. */
  isCopy: z.boolean().optional(),
});
export type Observation = z.output<typeof observationPayload>;

export function shareOf(id: string): number {
  return [...id].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 65_521, 0) % SYNC_SHARES;
}

/** False for the usual read, which finds what is already known and so costs no write. */
export function isNews(node: NodeData, { power, health = null, error, server }: Observation): boolean {
  if (error !== undefined) return !node.maintenance;
  return (
    server !== undefined ||
    health !== (node.health ?? null) ||
    (power ?? node.power_state) !== node.power_state ||
    node.syncFailures > 0 ||
    node.fault === 'power failure'
  );
}

export function observePower(step: NodeStep<Observation>, settings: ProvisioningSettings): void {
  const { power, health = null, error, server, isCopy } = step.payload;
  const { power_state: recorded, maintenance } = step.data;
  step.quiet();
  if (error !== undefined) {
    countFailure(step, error);
    return;
  }
  if (step.data.health && health !== step.data.health)
    step.note(`The server's health is now ${health ?? 'unknown'}`);
  step.update({ syncFailures: 0, health, ...(server && { server }) });
  clearFault(step, 'power failure');
  if (power === undefined || power === recorded) return;

  const enforces = option(step.data, 'force_power_state_during_sync') ?? settings.enforcePower;
  const drift = `The BMC reports ${power}, where ${recorded ?? 'nothing'} was recorded`;
  const mayRestore = recorded === 'power on' || (recorded === 'power off' && !step.data.disable_power_off);
  if (enforces && mayRestore && !maintenance && !isCopy) {
    step.note(`${drift}; changing it back`);
    addRequest(step, {
      name: `restore ${recorded}`,
      tasks: [recorded === 'power on' ? POWER_ON : POWER_OFF],
    });
    proceed(step);
  } else {
    step.note(drift);
    step.update({ power_state: power, agent: null });
  }
}

function countFailure(step: NodeStep, error: string): void {
  const syncFailures = step.data.syncFailures + 1;
  step.update({ syncFailures });
  if (syncFailures < FAILURES_BEFORE_FAULT) return;
  const reason = `The power state could not be read ${syncFailures} times running: ${error}`;
  raiseFault(step, 'power failure', reason);
  step.noteError(reason);
}
