import { z } from 'zod';
import { durationText, readEnv } from '../../kit/index.js';
import { type AgentSettings, readAgentSettings } from './boot/settings.js';
import type { WaitState } from './node/states.js';

export interface ProvisioningSettings extends AgentSettings {
  /** Milliseconds of silence allowed in each wait state. 0 is no limit. */
  readonly silence: Readonly<Record<WaitState, number>>;
  /** Milliseconds that one wait may last, whatever is heard. 0 is no limit. */
  readonly overallWait: number;
  /** How many operations of each kind may run at once. 0 is no limit. */
  readonly limits: Readonly<Record<'deploy' | 'clean', number>>;
  readonly automatedClean: boolean;
  /** Milliseconds between two reads of one node's power. 0 turns the sync off. */
  readonly syncInterval: number;
  readonly fastTrack: boolean;
  readonly enforcePower: boolean;
  readonly allowHttpAgents: boolean;
}

const MINUTE = 60_000;
const duration = (ms: number): z.ZodType<number> =>
  z.preprocess((text) => (text === '0' ? '0s' : text), durationText).default(ms);
const WHOLE_NUMBER = 'must be a whole number from 0 to 1000';
const limit = z.coerce
  .number(WHOLE_NUMBER)
  .int(WHOLE_NUMBER)
  .min(0, WHOLE_NUMBER)
  .max(1000, WHOLE_NUMBER)
  .default(0);
const flag = z.stringbool('must be true or false');

export function readProvisioningSettings(env: NodeJS.ProcessEnv): ProvisioningSettings {
  const given = readEnv(env, {
    STATEHOUSE_DEPLOY_CALLBACK_TIMEOUT: duration(30 * MINUTE),
    STATEHOUSE_CLEAN_CALLBACK_TIMEOUT: duration(30 * MINUTE),
    STATEHOUSE_INSPECT_WAIT_TIMEOUT: duration(30 * MINUTE),
    STATEHOUSE_RESCUE_CALLBACK_TIMEOUT: duration(30 * MINUTE),
    STATEHOUSE_SERVICE_CALLBACK_TIMEOUT: duration(30 * MINUTE),
    // Overwriting a large disk takes days.
    STATEHOUSE_OVERALL_WAIT_TIMEOUT: duration(7 * 24 * 60 * MINUTE),
    STATEHOUSE_MAX_CONCURRENT_DEPLOYS: limit,
    STATEHOUSE_MAX_CONCURRENT_CLEANS: limit,
    STATEHOUSE_AUTOMATED_CLEAN: flag.default(true),
    STATEHOUSE_POWER_SYNC_INTERVAL: duration(2 * MINUTE),
    STATEHOUSE_FAST_TRACK: flag.default(false),
    STATEHOUSE_FORCE_POWER_STATE: flag.default(false),
    STATEHOUSE_ALLOW_HTTP_AGENTS: flag.default(false),
  });
  return {
    ...readAgentSettings(env),
    silence: {
      'wait call-back': given.STATEHOUSE_DEPLOY_CALLBACK_TIMEOUT,
      'clean wait': given.STATEHOUSE_CLEAN_CALLBACK_TIMEOUT,
      'inspect wait': given.STATEHOUSE_INSPECT_WAIT_TIMEOUT,
      'rescue wait': given.STATEHOUSE_RESCUE_CALLBACK_TIMEOUT,
      'service wait': given.STATEHOUSE_SERVICE_CALLBACK_TIMEOUT,
    },
    overallWait: given.STATEHOUSE_OVERALL_WAIT_TIMEOUT,
    limits: {
      deploy: given.STATEHOUSE_MAX_CONCURRENT_DEPLOYS,
      clean: given.STATEHOUSE_MAX_CONCURRENT_CLEANS,
    },
    automatedClean: given.STATEHOUSE_AUTOMATED_CLEAN,
    syncInterval: given.STATEHOUSE_POWER_SYNC_INTERVAL,
    fastTrack: given.STATEHOUSE_FAST_TRACK,
    enforcePower: given.STATEHOUSE_FORCE_POWER_STATE,
    allowHttpAgents: given.STATEHOUSE_ALLOW_HTTP_AGENTS,
  };
}
