import { z } from 'zod';
import type { ProvisioningSettings } from '../settings.js';
import type { NodeData, NodeStep } from './data.js';
import { updateAgent } from './effects.js';
import { callsAgent } from './operation.js';
import { proceed } from './proceed.js';
import { reportPayload } from './report.js';
import { isWaitState } from './states.js';
import { patience } from './timeouts.js';

// What a server's agent or installer sends, by way of the lookup and heartbeat routes.

export const lookupPayload = z.object({ token: z.string(), tokenHash: z.string() });

export const heartbeatPayload = z.object({
  tokenHash: z.string(),
  url: z.string().optional(),
  certificate: z.string().optional(),
  version: z.string().optional(),
  status: z.enum(['start', 'end', 'error']).optional(),
  message: z.string().optional(),
});
export type Heartbeat = z.output<typeof heartbeatPayload>;

/** What the agent's inventory says. `operation` is the inspection that it was accepted for. */
export const inventoryPayload = reportPayload
  .pick({ properties: true, note: true })
  .extend({ operation: z.number(), error: z.string().optional() });

export const NOT_EXPECTED = 'No node that is waiting for an agent matches.';

const NO_INVENTORY =
  'The agent has started, and no inventory was accepted from it. A prebuilt ISO needs the kernel argument ipa-inspection-collectors=default';

export function lookup(step: NodeStep<z.output<typeof lookupPayload>>): void {
  const agent = step.data.agent ?? step.refuse(NOT_EXPECTED, 404);
  const isFirst = agent.tokenHash === undefined;
  step.reply(isFirst);
  step.quiet();
  if (!isFirst) return;
  updateAgent(step, step.payload);
  step.note('The server looked its node up and was given the token');
}

export function awaitsInventory({ operation, agent }: NodeData): boolean {
  return (
    agent !== null &&
    !agent.hasInventory &&
    operation?.tasks.some((task) => task.do === 'await_inventory') === true
  );
}

export function takeInventory(step: NodeStep<z.output<typeof inventoryPayload>>): void {
  const { operation, properties, note, error } = step.payload;
  if (!awaitsInventory(step.data) || step.data.operation?.id !== operation) step.refuse(NOT_EXPECTED, 404);
  if (error !== undefined) {
    step.quiet();
    step.raise('fail', { error: `The agent reported an error: ${error}` });
    return;
  }
  step.update({ properties: { ...step.data.properties, ...properties } });
  step.note(`The agent posted its inventory${note ? ` (${note})` : ''}`);
  updateAgent(step, { hasInventory: true });
  proceed(step);
}

/** Why a heartbeat with this token is refused. Undefined if it is welcome. */
export function tokenFault({ agent, spentTokenHash }: NodeData, tokenHash: string): string | undefined {
  if (tokenHash === agent?.tokenHash || tokenHash === spentTokenHash) return undefined;
  return 'The agent token is not valid for this node. A token comes from the boot media or from lookup, and ends with its boot.';
}

export function heartbeat(step: NodeStep<Heartbeat>, settings: ProvisioningSettings): void {
  const { tokenHash, url, certificate, version } = step.payload;
  const { agent, operation, spentTokenHash } = step.data;
  const fault = tokenFault(step.data, tokenHash);
  if (fault) step.refuse(fault, 400);
  step.quiet();
  if (tokenHash === spentTokenHash || !agent || !operation) return;

  // The agent posts its inventory before its first heartbeat, or never.
  if (awaitsInventory(step.data)) {
    step.raise('fail', { error: NO_INVENTORY });
    return;
  }
  if (callsAgent(operation)) {
    if (url === undefined) step.refuse("An agent's heartbeat needs a callback_url.", 400);
    if (url !== (agent.url ?? url))
      step.refuse('The callback_url cannot change while the agent is running.', 400);
    if (agent.url === undefined) updateAgent(step, { url, certificate, version });
  }
  updateAgent(step, { beats: agent.beats + 1, lastBeatAt: step.now });
  if (isWaitState(step.state)) {
    const left = patience(settings, step.data, step.state, step.now - step.enteredAt);
    step.setDeadline(left === null ? null : step.now + left);
  }
  if (operation.tasks.some((task) => task.do === 'await_installer')) hearInstaller(step);
  else proceed(step);
}

function hearInstaller(step: NodeStep<Heartbeat>): void {
  const { tokenHash, status, message } = step.payload;
  const saying = message ? `: ${message}` : '';
  if (status === 'end' || status === 'error') step.update({ spentTokenHash: tokenHash });
  if (status === 'error') {
    step.raise('fail', { error: `The installer reported an error${saying}` });
    return;
  }
  if (status) step.note(`The installer reported "${status}"${saying}`);
  if (status === 'end') updateAgent(step, { ended: true });
  proceed(step);
}
