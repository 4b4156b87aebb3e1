import type { Hono } from 'hono';
import type { Machine } from '../core/index.js';
import type { DashboardFiles } from './dashboard-files.js';
import type { ApiEnv } from './http/context.js';
import type { ErrorFormat } from './http/errors.js';
import type { Route } from './http/route.js';
import type { AccessRule } from './roles.js';
import type { Services } from './services.js';

/** Something that the app offers. The built-in machines plug in through this, as a user's can. */
export interface Feature {
  /** Called once per process. Throwing, as for a bad setting, stops the app from serving. */
  machines?(services: Services): readonly Machine[];
  /** Called once per process, before anything is served. Rejecting stops the app from serving. */
  check?(services: Services): Promise<void>;
  /** Routes declared with `route`. They are checked against their schemas, and are in the OpenAPI document. */
  readonly api?: readonly Route[];
  /** A Hono app, for an API that is not ours to design. Called once per process. Paths are absolute. */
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

/** Features that `STATEHOUSE_PRODUCTS` switches on and off together. */
export interface Product {
  /** As `STATEHOUSE_PRODUCTS` spells it. */
  readonly name: string;
  /** The paths of its API. While it is off, they answer 404 and say why. */
  readonly paths: RegExp;
  /** While any of these has an instance, the product cannot be switched off. */
  readonly machines: readonly string[];
  /** How to delete those instances, as a sentence for the refusal. */
  readonly howToDelete: string;
  /** Machines whose instances only keep count of the others. They stay in the store while it is off. */
  readonly bookkeeping: readonly string[];
  readonly features: readonly Feature[];
}
