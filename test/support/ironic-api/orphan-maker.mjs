import { defineMachine } from '../../../dist/src/core/index.js';

/** Leaves a port with no node, as a crash in the middle of deleting a node would. */
export default defineMachine({
  name: 'orphan-maker',
  initial: 'done',
  states: { done: {} },
  transitions: [],
  onCreate: (step) => step.spawn({ machine: 'ironic-port', id: step.id }, step.data, { child: false }),
});
