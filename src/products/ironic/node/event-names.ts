export const VERB_EVENTS = [
  'manage',
  'provide',
  'inspect',
  'clean',
  'adopt',
  'deploy',
  'rebuild',
  'delete',
  'rescue',
  'unrescue',
  'service',
  'unhold',
  'abort',
] as const;

/** The events that have rows in the table. The machine's other events are commands. */
export type TableEvent = (typeof VERB_EVENTS)[number] | 'done' | 'fail' | 'wait' | 'resume' | 'hold';

/** The commands that the work hook answers with. */
export type WorkEvent = 'step' | 'step_running' | 'step_progress' | 'agent_changed' | 'identified';
