import { withReplays } from './deferred.js';
import * as leftovers from './leftovers.js';
import * as migration from './migrate.js';
import * as retrying from './retry.js';
import * as settling from './settle.js';
import * as steps from './step.js';
import * as timeouts from './timeouts.js';

// The steps as the package exports them: each also replays the deferred events that it lets through.
// The entity stores each replay apart, so it uses the plain ones.

export const step: typeof steps.step = (machine, snapshot, event, now) =>
  withReplays(machine, steps.step(machine, snapshot, event, now), now);

export const expire: typeof timeouts.expire = (machine, snapshot, now) =>
  withReplays(machine, timeouts.expire(machine, snapshot, now), now);

export const settleHook: typeof settling.settleHook = (machine, snapshot, hookStep, outcome, now) =>
  withReplays(machine, settling.settleHook(machine, snapshot, hookStep, outcome, now), now);

export const settleLateAnswer: typeof leftovers.settleLateAnswer = (machine, snapshot, hook, outcome, now) =>
  withReplays(machine, leftovers.settleLateAnswer(machine, snapshot, hook, outcome, now), now);

export const retryProblems: typeof retrying.retryProblems = (machine, snapshot, by, now) =>
  withReplays(machine, retrying.retryProblems(machine, snapshot, by, now), now);

export const migrate: typeof migration.migrate = (from, to, snapshot, plan, now) =>
  withReplays(to, migration.migrate(from, to, snapshot, plan, now), now);
