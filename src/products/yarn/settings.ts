import { z } from 'zod';
import { durationText, readEnv } from '../../kit/index.js';

/** Durations are milliseconds. */
export interface YarnSettings {
  readonly nodeLiveness: number;
  readonly masterLiveness: number;
  readonly allocationExpiry: number;
  readonly taskTimeout: number;
  readonly failWait: number;
  readonly decommissionWait: number;
  /** For a worker to confirm that a container has stopped. */
  readonly stopWait: number;
  /** For a node that is large enough, while only smaller ones are there. */
  readonly placementWait: number;
  readonly retention: number;
  readonly maxAppAttempts: number;
}

const wait = (fallback: string): z.ZodType<number, string | undefined> =>
  durationText.pipe(z.number().min(1, 'must be longer than zero')).prefault(fallback);

export function readYarnSettings(env: NodeJS.ProcessEnv): YarnSettings {
  const values = readEnv(env, {
    STATEHOUSE_YARN_NODE_LIVENESS: wait('10m'),
    STATEHOUSE_YARN_AM_LIVENESS: wait('15m'),
    STATEHOUSE_YARN_ALLOCATION_EXPIRY: wait('10m'),
    STATEHOUSE_YARN_TASK_TIMEOUT: wait('10m'),
    STATEHOUSE_YARN_FAIL_WAIT: wait('60s'),
    STATEHOUSE_YARN_DECOMMISSION_WAIT: wait('1h'),
    STATEHOUSE_YARN_STOP_WAIT: wait('30s'),
    STATEHOUSE_YARN_PLACEMENT_WAIT: wait('30s'),
    STATEHOUSE_YARN_RETENTION: wait('7d'),
    STATEHOUSE_YARN_MAX_APP_ATTEMPTS: z.coerce.number().int().min(1).max(100).default(2),
  });
  return {
    nodeLiveness: values.STATEHOUSE_YARN_NODE_LIVENESS,
    masterLiveness: values.STATEHOUSE_YARN_AM_LIVENESS,
    allocationExpiry: values.STATEHOUSE_YARN_ALLOCATION_EXPIRY,
    taskTimeout: values.STATEHOUSE_YARN_TASK_TIMEOUT,
    failWait: values.STATEHOUSE_YARN_FAIL_WAIT,
    decommissionWait: values.STATEHOUSE_YARN_DECOMMISSION_WAIT,
    stopWait: values.STATEHOUSE_YARN_STOP_WAIT,
    placementWait: values.STATEHOUSE_YARN_PLACEMENT_WAIT,
    retention: values.STATEHOUSE_YARN_RETENTION,
    maxAppAttempts: values.STATEHOUSE_YARN_MAX_APP_ATTEMPTS,
  };
}
