import { isStable, type NodeState } from '../../node/states.js';

const UPDATABLE_IN_TRANSITION: readonly string[] = [
  'verifying',
  'inspecting',
  'inspect wait',
  'inspect failed',
  'deploy failed',
  'clean failed',
  'adopt failed',
  'rescue failed',
  'unrescue failed',
  'service failed',
  'service hold',
] satisfies NodeState[];

/** Where nothing runs on the server, so what it is and how it is driven may change. */
export const UNDEPLOYED: readonly string[] = [
  'enroll',
  'inspecting',
  'inspect wait',
  'manageable',
  'available',
] satisfies NodeState[];

export const allowsUpdates = (state: string): boolean =>
  isStable(state) || UPDATABLE_IN_TRANSITION.includes(state);

export const isUndeployed = (state: string): boolean => UNDEPLOYED.includes(state);
