export { checkMachine, type Warning } from './check.js';
export { buildMachine, defineMachine } from './define-machine.js';
export type * from './definition.js';
export { DefinitionError } from './definition-error.js';
export { describeMachine, type MachineDescription, type StateDescription } from './describe.js';
export { fromNames } from './from-names.js';
export * from './hook.js';
export type { TransitionOf } from './inference.js';
export { ignoreIfGone, settleLateAnswer } from './leftovers.js';
export {
  type DataOf,
  type EventOf,
  type Machine,
  type Row,
  rowsOf,
  type StateNode,
  type StateOf,
} from './machine.js';
export { type Migration, migrate } from './migrate.js';
export { type InstanceProblem, problemsOf } from './problems.js';
export { retryProblems } from './retry.js';
export { settleHook } from './settle.js';
export type * from './snapshot.js';
export { remove, type StartOptions, start, step } from './step.js';
export { expire } from './timeouts.js';
export { announce } from './watch.js';
