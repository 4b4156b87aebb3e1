import { describe, expect, test } from 'vitest';
import { describeMachine, done, failed, retry, start, toDot, toMermaid, toSvg } from '../../../src/index.js';
import { faultsIn, machineIn, started, warningsIn } from '../../support/machines/charts.js';

const webhooks = (...names: string[]) =>
  `hooks: { ${names.map((name) => `${name}: { url: "https://example.com", method: POST }`).join(', ')} }`;

const YAML = `
initial: working
states:
  working:
    parallel: true
    onDone: ship
    states:
      back: { history: deep }
      packing: { initial: picking, states: { picking: { hook: pick }, boxing: { timeout: { after: 1h, event: late } }, packed: { terminal: true } } }
      billing: { initial: invoicing, states: { invoicing: { hook: invoice }, waiting: { timeout: { after: 2h, event: late } }, billed: { terminal: true } } }
  paused:
  undoing: { hook: undo }
  shipped: { terminal: true }
transitions:
  - { from: picking, event: ok, to: boxing }
  - { from: boxing, event: [box, late], to: packed }
  - { from: invoicing, event: ok, to: waiting }
  - { from: waiting, event: [pay, late], to: billed }
  - { from: working, event: pause, to: paused }
  - { from: paused, event: resume, to: back }
  - { from: paused, event: skip, toAll: [packed, waiting] }
  - { from: working, event: ship, to: shipped }
  - { from: working, event: cancel, to: undoing }
${webhooks('pick', 'invoice', 'undo')}`;

describe('regions', () => {
  test('each have a hook at work, hear only their own answers and timers, and join', async () => {
    const { instance, machines } = await started(YAML);
    expect([instance.state, instance.active, instance.hooks]).toEqual([
      'working',
      ['picking', 'invoicing'],
      ['pick', 'invoice'],
    ]);
    await instance.answerHook(retry('busy', '1m'), 'pick');
    await instance.answerHook(done('ok'), 'invoice');
    expect([instance.active, instance.problem?.hook]).toEqual([['picking', 'waiting'], 'pick']);
    await instance.answerHook(done('ok'));
    await machines.advance('1h');
    expect(instance.active).toEqual(['packed', 'waiting']);
    expect(instance.history.at(-1)).toMatchObject({ from: 'working', to: 'working', entered: ['packed'] });
    await instance.send('pay');
    expect([instance.state, instance.isIn('working')]).toEqual(['shipped', false]);
  });

  test('keep a failed hook until its own state is left, and retry it beside another', async () => {
    const { instance } = await started(YAML);
    await instance.answerHook(failed('no stock'), 'pick');
    await instance.retry();
    expect(instance.hooks).toEqual(['pick', 'invoice']);
    await instance.answerHook(failed('no stock'), 'pick');
    await instance.answerHook(done('ok'), 'invoice');
    expect([instance.active, instance.problem?.cause]).toEqual([['picking', 'waiting'], 'no stock']);
    await instance.send('pause');
    expect(instance.problem).toBeNull();
  });

  test('have all their hooks superseded together, and every late answer kept', async () => {
    const { instance } = await started(YAML);
    await instance.send('cancel');
    expect(instance.history.at(-1)?.superseded).toBe('pick, invoice');
    await instance.answerLate(done('ok', { box: 1 }), 'pick');
    await instance.answerLate(done('ok', { bill: 2 }), 'invoice');
    expect([instance.state, instance.data, instance.hooks]).toEqual([
      'undoing',
      { box: 1, bill: 2 },
      ['undo'],
    ]);
  });

  test('come back by history, or are entered together', async () => {
    const { instance } = await started(YAML);
    await instance.answerHook(done('ok'), 'pick');
    await instance.send('pause');
    await instance.send('resume');
    expect([instance.active, instance.hooks]).toEqual([['boxing', 'invoicing'], ['invoice']]);
    await instance.send('pause');
    await instance.send('skip');
    expect(instance.active).toEqual(['packed', 'waiting']);
  });
});

test("a parent's hook works beside its substate's", async () => {
  const { instance, machines } = await started(`
initial: open
states: { open: { initial: charging, timers: { remind: { every: 1h, event: nudge } }, states: { charging: { hook: charge } } } }
transitions: [{ from: open, event: nudge, hook: remind }]
${webhooks('charge', 'remind')}`);
  await machines.advance('2h');
  expect(instance.hooks).toEqual(['charge', 'remind']);
});

test("a row of a parent does not get past one region's defer", async () => {
  const { instance } = await started(
    YAML.replace('picking: { hook: pick }', 'picking: { hook: pick, defer: cancel }'),
  );
  await instance.send('cancel');
  expect(instance.state).toBe('working');
  await instance.answerHook(done('ok'), 'pick');
  expect(instance.state).toBe('undoing');
});

test('a flat machine stores nothing new', () => {
  const flat = machineIn(
    `initial: a\nstates: { a: { hook: h, timeout: { after: 1s, event: go } } }\ntransitions: [{ from: a, event: go, to: a }]\n${webhooks('h')}`,
  );
  expect(JSON.parse(JSON.stringify(start(flat, { id: 'x' }, 5)))).toEqual({
    ok: true,
    snapshot: {
      ...{
        id: 'x',
        parent: null,
        state: 'a',
        target: null,
        version: 1,
        visit: 1,
        enteredAt: 5,
        deadline: 1005,
        hookStep: 1,
        data: {},
      },
      hook: { name: 'h', notBefore: 5, run: 1, attempt: 1, startedAt: 5 },
    },
    effects: [
      { kind: 'record', change: { version: 1, at: 5, event: 'create', from: null, to: 'a', by: 'unknown' } },
      expect.objectContaining({ kind: 'hook', step: 1 }),
      { kind: 'timer', at: 1005 },
    ],
  });
});

describe('a migration', () => {
  test('keeps the work of renamed states, and starts a new region', async () => {
    const { instance, machines } = await started(YAML);
    await instance.answerHook(done('ok'), 'pick');
    await machines.advance('10m');
    const { deadline } = instance;
    const next = YAML.replaceAll('boxing', 'wrapping').replace(
      'back: { history: deep }',
      '$&\n      audit: { initial: checking, states: { checking: { hook: undo }, checked: { terminal: true } } }',
    );
    await expect(instance.migrate(machineIn(next))).rejects.toThrow('no state "boxing"');
    const moved = await instance.migrate(machineIn(next), { boxing: 'wrapping' });
    expect([moved.active, moved.hooks, moved.deadline]).toEqual([
      ['checking', 'wrapping', 'invoicing'],
      ['invoice', 'undo'],
      deadline,
    ]);
    await moved.answerHook(done('ok'), 'invoice');
    await machines.advance('50m');
    expect(moved.active).toEqual(['checking', 'packed', 'waiting']);
  });

  test('goes between flat and nested, and refuses what cannot fit', async () => {
    const flat = machineIn(
      `initial: picking\nstates: { picking: { hook: pick }, b: }\ntransitions: [{ from: picking, event: ok, to: b }]\n${webhooks('pick', 'invoice')}`,
    );
    const { machines } = await started(YAML);
    const one = await (await machines.with({ ...flat, name: 'flat' }).create()).migrate(machineIn(YAML));
    expect([one.active, one.hooks]).toEqual([
      ['picking', 'invoicing'],
      ['pick', 'invoice'],
    ]);
    await expect(one.migrate(flat, { invoicing: 'b' })).rejects.toThrow('both "picking" and "b"');
    await expect(one.migrate(flat, { working: 'picking' })).rejects.toThrow('"picking" can have one');
    await one.answerHook(done('ok'), 'invoice');
    const back = await one.migrate(flat, { working: 'picking' });
    expect([back.snapshot.active, back.deadline]).toEqual([undefined, null]);
    await back.answerHook(done('ok'));
    expect(back.state).toBe('b');
  });

  test('notices a join that the new version completes', async () => {
    const { instance } = await started(YAML);
    await instance.send('pause');
    await instance.send('skip');
    expect((await instance.migrate(machineIn(YAML), { waiting: 'billed' })).state).toBe('shipped');
  });
});

test('a tree that cannot work is a fault', () => {
  expect(
    faultsIn(`initial: a
states:
  a: { states: { x: , b: } }
  b: { initial: nowhere }
  d: { initial: a, onDone: go, states: { y: { failed: true } } }
  c: { parallel: true }
  h: { history: deep }
transitions:
  - { from: "*", event: go, toAll: [x, c] }
  - { from: h, event: go, to: yy }`).map((fault) => fault.replace(/^\S+ /, '')),
  ).toEqual(
    [
      /^is missing: name the state/,
      /name of another state/,
      /"a" is not inside "d"/,
      /never raised/,
      /only for a terminal state/,
      /only for a state that has "states"/,
      /belongs inside/,
      /not in different regions/,
      /never active/,
      /"yy" is not a state/,
    ].map((fault) => expect.stringMatching(fault)),
  );
});

test('check knows the new shapes', () => {
  expect(warningsIn(YAML)).toEqual([
    'not-internal states.working.onDone',
    'no-success states.working.states.packing.states.picking.hook',
    'unanswered-202 states.working.states.packing.states.picking.hook',
    'no-success states.working.states.billing.states.invoicing.hook',
    'unanswered-202 states.working.states.billing.states.invoicing.hook',
    'no-timeout states.paused',
    'dead-end states.undoing',
    'no-success states.undoing.hook',
    'unanswered-202 states.undoing.hook',
  ]);
  expect(
    warningsIn(`
initial: a
states:
  a: { hook: h, stable: true }
  undoing: { stable: true, initial: calling, states: { calling: { hook: h }, island: } }
transitions: [{ from: a, to: undoing }, { from: "*", event: cancel, to: undoing }, { from: undoing, event: redo, to: a }]
${webhooks('h')}`),
  ).toEqual([
    'never-rests states.a',
    'restarts states.undoing',
    'no-success states.undoing.states.calling.hook',
    'unreachable states.undoing.states.island',
  ]);
});

test('the description and the three diagrams show the tree', async () => {
  const machine = machineIn(
    `${YAML.replace('transitions:', '$&\n  - { from: "*", event: stop, to: shipped, guard: data.n > 1 }')}`,
  );
  expect(describeMachine(machine).states.working.states?.packing).toMatchObject({
    initial: 'picking',
    states: { packed: { terminal: true } },
  });
  expect(toDot(machine)).toMatch(/subgraph cluster_\d+ \{\n.*\n +"working".*subgraph.*"packing".*"picking"/s);
  expect(toDot(machine)).toContain('"any state " -> "shipped" [label="stop [data.n > 1]"]');
  expect(toMermaid(machine)).toMatch(
    /state s0 \{\n.*"packing" as s2\n +state s2 \{.*\n +--\n +state "billing"/s,
  );
  const svg = await toSvg(machine);
  expect(svg.match(/class="frame"/g)).toHaveLength(3);
  expect(svg.match(/<g class="state/g)).toHaveLength(machine.states.size);
  expect(svg).toContain('ship (when done)');
});

test('a migration does not forget where a history state leads', async () => {
  const { instance } = await started(YAML);
  await instance.answerHook(done('ok'), 'pick');
  await instance.send('pause');
  const next = machineIn(YAML.replaceAll('boxing', 'wrapping').replaceAll('back', 'again'));
  await expect(instance.migrate(next)).rejects.toThrow('no history state "back"');
  await expect(instance.migrate(next, { back: 'again' })).rejects.toThrow('leads back to "boxing"');
  const moved = await instance.migrate(next, { back: 'again', boxing: 'wrapping' });
  await moved.send('resume');
  expect(moved.active).toEqual(['wrapping', 'invoicing']);
});
