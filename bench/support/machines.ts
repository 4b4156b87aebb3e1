export const TOGGLE_MACHINE = {
  initial: 'off',
  states: { off: { stable: true }, on: { stable: true } },
  transitions: [
    { from: 'off', event: 'flip', to: 'on' },
    { from: 'on', event: 'flip', to: 'off' },
  ],
};

/** Every event leaves one state with a timeout for another, so it sets a new deadline. */
export const WAITING_MACHINE = {
  initial: 'here',
  states: {
    here: { timeout: { after: '12h', event: 'expire' } },
    there: { timeout: { after: '12h', event: 'expire' } },
    expired: {},
  },
  transitions: [
    { from: 'here', event: 'move', to: 'there' },
    { from: 'there', event: 'move', to: 'here' },
    { from: ['here', 'there'], event: 'expire', to: 'expired' },
  ],
};
