import type { Hono } from 'hono';
import type { Machine } from '../core/index.js';
import type { DashboardFiles } from './dashboard-files.js';
import type { ApiEnv } from './http/context.js';
import type { ErrorFormat } from './http/errors.js';
import type { AccessRule } from './roles.js';
import type { Services } from './services.js';

/** Something that the app offers. The built-in machines plug in through this, as a user's can. */
export interface Feature {
  /** Called once per process. Throwing, as for a bad setting, stops the app from serving. */
  machines?(services: Services): readonly Machine[];
  /** Called once per process. Paths are absolute; earlier features are asked first. */
  routes?(services: Services): Hono<ApiEnv>;
  readonly access?: readonly AccessRule[];
  readonly errorFormat?: ErrorFormat;
  readonly dashboard?: DashboardFiles;
  readonly schedules?: readonly Schedule[];
}

/** A timer trigger. */
export interface Schedule {
  /** The function's name. */
  readonly name: string;
  /** Six fields, seconds first, in UTC. */
  readonly cron: string;
  /** A variable that replaces `cron` when it is set. */
  readonly setting?: `STATEHOUSE_${string}`;
  run(services: Services): Promise<void>;
}
