import { type OptionName, option } from '../drivers/options.js';
import type { ProvisioningSettings } from '../settings.js';
import type { NodeData } from './data.js';
import { isOperatorsMaintenance } from './maintenance.js';
import type { WaitState } from './states.js';

const OPTION_OF = {
  'wait call-back': 'deploy_callback_timeout',
  'clean wait': 'clean_callback_timeout',
  'inspect wait': 'inspect_wait_timeout',
  'rescue wait': 'rescue_callback_timeout',
  'service wait': 'service_callback_timeout',
} as const satisfies Record<WaitState, OptionName>;

/** How much longer a node may stay silent, once it has been in the state for `waitedMs`. Null is for ever. */
export function patience(
  settings: ProvisioningSettings,
  node: NodeData,
  state: WaitState,
  waitedMs = 0,
): number | null {
  if (isOperatorsMaintenance(node)) return null;
  const silence = limit(option(node, OPTION_OF[state]), settings.silence[state]);
  const overall = limit(option(node, 'overall_wait_timeout'), settings.overallWait);
  const left = Math.max(Math.min(silence, overall - waitedMs), 0);
  return Number.isFinite(left) ? left : null;
}

function limit(ownSeconds: number | undefined, defaultMs: number): number {
  return (ownSeconds === undefined ? defaultMs : Math.ceil(ownSeconds * 1000)) || Infinity;
}
