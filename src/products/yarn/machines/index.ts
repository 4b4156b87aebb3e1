import { ignoreIfGone, type Machine } from '../../../index.js';
import type { YarnSettings } from '../settings.js';
import { mrJob } from './mr-job.js';
import { mrTask } from './mr-task.js';
import { mrTaskAttempt } from './mr-task-attempt.js';
import { nmApplication } from './nm-application.js';
import { nmContainer } from './nm-container.js';
import { nmLocalizedResource } from './nm-localized-resource.js';
import { rmApp } from './rm-app.js';
import { rmAppAttempt } from './rm-app-attempt.js';
import { rmContainer } from './rm-container.js';
import { rmNode } from './rm-node.js';
import { scheduler } from './scheduler.js';

const BUILDERS: readonly ((settings: YarnSettings) => Machine)[] = [
  rmApp,
  rmAppAttempt,
  rmContainer,
  rmNode,
  nmApplication,
  nmContainer,
  nmLocalizedResource,
  mrJob,
  mrTask,
  mrTaskAttempt,
  scheduler,
];

/** Hadoop's ten machines and the scheduler. The settings give their timeouts. */
export function yarnMachines(settings: YarnSettings): Machine[] {
  // Late events and purges are sent to instances that are gone, or that were never needed.
  return BUILDERS.map((build) =>
    Object.freeze({ ...build(settings), onUndelivered: ignoreIfGone as Machine['onUndelivered'] }),
  );
}
