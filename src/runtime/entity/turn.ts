import type { Problem } from '../../base/problem.js';
import type { Secrets } from '../../base/secrets.js';
import type { Instance } from '../instance.js';
import type { Request } from '../operations.js';
import type { CallRef } from './calls.js';
import type { EntityState } from './state.js';

/** What an entity is told along with each operation. */
export interface Surroundings {
  /** The entity's key, from which its messages get their ids. */
  readonly key: string;
  readonly now: number;
  /** This operation's span, for the hooks and messages that follow from it. */
  readonly traceparent?: string;
  /** Its nonces and keys are the only randomness in a decision. */
  readonly secrets: Pick<Secrets, 'sealFields' | 'sealEvent' | 'reseal' | 'newKey'>;
}

/** Something that happened, for logs, metrics and tests. Nothing depends on its delivery. */
export type Report =
  | { readonly kind: 'parked'; readonly error: unknown }
  /** Another instance's message was refused. `isTold` is false if neither side could record that. */
  | {
      readonly kind: 'dropped';
      readonly request: Request;
      readonly problem: Problem;
      readonly isTold: boolean;
    }
  /** A superseded call answered, and its instance is gone. */
  | { readonly kind: 'orphaned-answer'; readonly hook: string; readonly outcome: string }
  | { readonly kind: 'timeout'; readonly state: string; readonly timer: string; readonly lateMs: number }
  | { readonly kind: 'deleted'; readonly instance: Instance };

/** The handling of one operation. `state` is a copy, which is changed in place. */
export interface Turn extends Surroundings {
  readonly state: EntityState;
  readonly reports: Report[];
  /** The call whose report is being applied. */
  answered?: CallRef;
}
