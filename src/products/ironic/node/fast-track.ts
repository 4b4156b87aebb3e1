import { option, wantedBootMode } from '../drivers/options.js';
import type { Site } from '../site.js';
import { isBmcStep } from './bmc-steps.js';
import type { NodeData } from './data.js';
import type { NamedStep, Operation, Task } from './operation.js';
import { bootAgent, SHUT_DOWN } from './sequences.js';

// On fast track the agent stays running after inspection and cleaning, which saves the next operation a boot.

export function isOnFastTrack(node: NodeData, { settings }: Site): boolean {
  return option(node, 'fast_track') ?? settings.fastTrack;
}

/** The agent runs from memory, so its ISO can go. */
export function releaseAgent(keepsAgent: boolean | undefined): readonly Task[] {
  return keepsAgent ? [{ do: 'eject_media' }, { do: 'keep_agent' }] : SHUT_DOWN;
}

/** How an operation gets its agent: it takes the one that is running, or boots one. */
export function obtainAgent(
  node: NodeData,
  steps: readonly NamedStep[],
  site: Site,
): Pick<Operation, 'tasks' | 'freshAgent' | 'keepsAgent'> {
  const fresh = bootAgent(node, site.settings.boot);
  // A BMC's step restarts the server, which has to find the agent's ISO in place.
  const keepsAgent = isOnFastTrack(node, site) && !steps.some((step) => isBmcStep(node, step));
  const isUsable =
    keepsAgent && node.agent?.isKept && (wantedBootMode(node) ?? node.boot_mode) === node.boot_mode;
  if (!isUsable) return { tasks: fresh, ...(keepsAgent && { keepsAgent }) };
  // The first task checks that the BMC still shows this node's server.
  return { tasks: [...fresh.slice(0, 1), { do: 'probe_agent' }], freshAgent: fresh, keepsAgent };
}
