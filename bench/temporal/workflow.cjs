const { condition, defineUpdate, proxyActivities, setHandler } = require('@temporalio/workflow');

const { notify } = proxyActivities({ startToCloseTimeout: '30s' });

/** The same two-state machine that Statehouse runs, with one update per event. */
exports.toggle = async function toggle(url) {
  let state = 'off';
  setHandler(defineUpdate('flip'), async () => {
    if (url) await notify(url);
    state = state === 'off' ? 'on' : 'off';
    return state;
  });
  await condition(() => false);
};
