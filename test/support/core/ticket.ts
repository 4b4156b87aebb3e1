/** The example of the definition format. */
export const ticket = (after = '30m') => ({
  initial: 'idle',
  states: {
    idle: { stable: true },
    waiting: { target: 'done', timeout: { after, event: 'fail' } },
    failed: {},
    done: { stable: true, terminal: true },
  },
  events: { edit: { accepts: ['n', 'name'] } },
  transitions: [
    { from: ['idle', 'failed'], event: 'start', to: 'waiting' },
    { from: 'idle', event: 'edit', to: 'idle' },
    { from: 'waiting', event: 'fail', to: 'failed' },
    { from: 'waiting', event: 'report', to: ['done', 'failed'] },
  ],
});
