export { checkMachine, type Warning } from './check.js';
export { buildMachine, defineMachine } from './define-machine.js';
export type * from './definition.js';
export { DefinitionError } from './definition-error.js';
export { describeMachine, type MachineDescription, type StateDescription } from './describe.js';
export { fromNames } from './from-names.js';
export * from './hook.js';
export { hooksOf } from './hook-runs.js';
export type { TransitionOf } from './inference.js';
export { ignoreIfGone } from './leftovers.js';
export {
  type DataOf,
  type EventOf,
  type Machine,
  type Row,
  rowsOf,
  type StateNode,
  type StateOf,
} from './machine.js';
export type { Migration } from './migrate.js';
export { type InstanceProblem, problemsOf } from './problems.js';
export type * from './snapshot.js';
export { remove, type StartOptions, start } from './step.js';
export type { Template } from './template.js';
export { timersOf } from './timers.js';
export { activeStates } from './tree.js';
export { announce } from './watch.js';
export { expire, migrate, retryProblems, settleHook, settleLateAnswer, step } from './with-replays.js';
