import { randomUUID } from 'node:crypto';
import type { SharedCommit } from '../../store/shared-commit.js';
import type { Publication } from '../../store/store.js';
import { ALARM_ORCHESTRATOR, HOOK_ORCHESTRATOR } from '../operations.js';
import type { Runtime } from '../runtime.js';
import { withinIoLimit } from './lookups.js';
import type { AlarmInput, HookInput } from './orchestrators.js';

/** The parts of a flush that a host may be able to commit along with the entity. */
export interface Effects {
  /** Calls `notify` once reads show the publication. */
  publish(publication: Publication, notify: () => Promise<void>): Promise<void>;
  startHook(id: string, input: HookInput): Promise<void>;
  /** Gives the id of its orchestration. */
  startAlarm(input: AlarmInput): Promise<string>;
}

/** Each takes effect at once, so it is only for what the entity has committed. */
export function immediateEffects({ store, engine }: Runtime): Effects {
  return {
    async publish(publication, notify): Promise<void> {
      await withinIoLimit('Writing to the store', store.publish(publication));
      await notify();
    },
    startHook: (id, input) => withinIoLimit('Starting a hook', engine.startHook(id, input)),
    startAlarm: (input) => withinIoLimit('Starting an alarm', engine.startAlarm(input)),
  };
}

/** Each takes effect with the commit. Undefined if the store cannot join it. */
export function effectsWithin(commit: SharedCommit, { store }: Runtime): Effects | undefined {
  const write = store.publisherOn?.(commit.storage);
  if (!write) return undefined;
  return {
    async publish(publication, notify): Promise<void> {
      commit.include(() => write(publication));
      commit.afterwards(notify);
    },
    startHook: (id, input) => commit.start(HOOK_ORCHESTRATOR, id, input),
    async startAlarm(input): Promise<string> {
      const id = randomUUID();
      await commit.start(ALARM_ORCHESTRATOR, id, input);
      return id;
    },
  };
}
