import assert from 'node:assert/strict';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  done,
  expire,
  failed,
  type HookOutcome,
  remove,
  type Snapshot,
  type StepResult,
  settleHook,
  start,
  step,
} from '../../../src/core/index.js';
import { slotsMachine } from '../../../src/products/ironic/fleet/slots.js';
import type { NodeData } from '../../../src/products/ironic/node/data.js';
import { isBraked, isOperatorsMaintenance } from '../../../src/products/ironic/node/maintenance.js';
import { currentTask } from '../../../src/products/ironic/node/proceed.js';
import { NODE_STATES, phaseOf } from '../../../src/products/ironic/node/states.js';
import { readProvisioningSettings } from '../../../src/products/ironic/settings.js';
import { machineWith } from '../../support/provisioning/machine.js';

const LIMITS = { STATEHOUSE_MAX_CONCURRENT_DEPLOYS: '2', STATEHOUSE_MAX_CONCURRENT_CLEANS: '2' };
const machine = machineWith({ ...LIMITS, STATEHOUSE_PUBLIC_URL: 'https://statehouse.example' });
const steps = ['erase_devices', 'hold', 'flash'].map((name) => ({
  interface: 'deploy',
  step: name,
  priority: 50,
}));
const offered = [
  { ...steps[0], abortable: true },
  { ...steps[2], reboot_requested: true },
];
const VERBS =
  'manage provide inspect clean adopt active rebuild deleted rescue unrescue service unhold abort'.split(' ');
const MISHAPS = [
  'abort',
  'hook fails',
  'mismatch',
  'timer',
  'reboot',
  'maintenance',
  'error',
  'queue is full',
  'verb',
] as const;

/** One node, with the test playing its hook, its agent, its timer and the fleet limit. */
class Play {
  node: Snapshot<string, NodeData>;
  readonly slots = new Set<number>();
  #now = 0;
  /** What the disks really hold, by what the test has seen happen. */
  #isDirty = false;

  constructor(deploy_interface: string, state: string) {
    const iso = 'http://images.example/a.iso';
    const data = {
      ...{ driver: 'redfish', deploy_interface, rescue_interface: 'agent' },
      driver_info: { redfish_address: 'bmc.example', deploy_iso: iso, rescue_iso: iso },
    };
    this.node = (start(machine, { id: 'n', state, data }, 0) as any).snapshot;
  }

  apply(result: StepResult | undefined) {
    if (result?.ok === false) assert.notEqual(result.code, 'action-failed', result.message);
    if (!result?.ok) return;
    this.node = JSON.parse(JSON.stringify(result.snapshot));
    if (this.node.state === 'active') this.#isDirty = true;
    for (const effect of result.effects) {
      if (
        effect.kind === 'record' &&
        /Done: deploy.erase_devices/.test(effect.change.note ?? '') &&
        this.node.state.startsWith('clean')
      )
        this.#isDirty = false;
      if (effect.kind === 'record') assert.doesNotMatch(effect.change.error ?? '', /Dropped|was refused/);
      if (effect.kind === 'send')
        this.slots[effect.event === 'acquire' ? 'add' : 'delete']((effect.data as any).operation);
    }
  }

  send(name: string, data?: object) {
    this.apply(step(machine, this.node, { name, data, by: 'test' }, ++this.#now));
  }

  answer(outcome: HookOutcome) {
    this.apply(settleHook(machine, this.node, this.node.hookStep, outcome, ++this.#now));
  }

  verb(target: string) {
    const instance_info = {
      boot_iso: 'http://a/b',
      image_source: 'http://a/c',
      image_checksum: 'a'.repeat(32),
    };
    this.node = { ...this.node, data: { ...this.node.data, instance_info } };
    const deploy_steps = this.node.data.deploy_interface === 'direct' ? steps : [];
    this.send('provision', {
      target,
      deploy_steps,
      clean_steps: steps,
      service_steps: steps,
      rescue_password: 'p',
    });
  }

  beat(status: string) {
    const tokenHash = `boot ${this.#now}`;
    this.send('lookup', { token: 't', tokenHash });
    this.send('heartbeat', {
      tokenHash: this.node.data.agent?.tokenHash ?? tokenHash,
      url: 'https://agent',
      status,
    });
  }

  /** Does the next thing that a healthy world would. False if the node is at rest. */
  advance(): boolean {
    const { hook, data, state } = this.node;
    const task = currentTask(data);
    if (hook?.name === 'ask_again') this.answer(done('slot_wanted'));
    else if (hook && task?.do === 'agent_step' && task.polledAt === undefined)
      this.answer(done('step_running', { beats: data.agent?.beats }));
    else if (hook) this.answer(done('step', { offered }));
    else if (isBraked(data)) this.send('set_maintenance', { maintenance: false });
    else if (data.operation?.slot === 'queued')
      this.send('slot_granted', { node: 'n', operation: data.operation.id });
    else if (phaseOf(state) === 'wait') this.beat('end');
    else if (phaseOf(state) === 'hold') this.verb('unhold');
    else return false;
    return true;
  }

  suffer(mishap: (typeof MISHAPS)[number], verb: string) {
    const { hook, data, deadline } = this.node;
    if (mishap === 'abort' || mishap === 'verb') this.verb(mishap === 'verb' ? verb : mishap);
    if (mishap === 'hook fails' && hook?.name === 'work') this.answer(failed('It broke'));
    if (mishap === 'mismatch' && hook && currentTask(data)?.do === 'agent_step')
      this.answer(done('agent_changed'));
    if (mishap === 'timer' && deadline !== null) this.apply(expire(machine, this.node, deadline));
    if (mishap === 'reboot') this.send('power', { target: 'rebooting' });
    if (mishap === 'maintenance') this.send('set_maintenance', { maintenance: !data.maintenance });
    if (mishap === 'error') this.beat('error');
    if (mishap === 'queue is full' && data.operation?.slot === 'queued')
      this.send('slot_deferred', { node: 'n', operation: data.operation.id });
  }

  check() {
    const { state, hook, data, deadline } = this.node;
    const phase = phaseOf(state);
    const hasWork =
      data.requests.length > 0 || (phase === 'busy' && data.operation?.slot !== 'queued' && !isBraked(data));
    assert.equal(data.operation === null, phase === 'rest', state);
    assert.deepEqual([...this.slots], data.operation?.slot ? [data.operation.id] : []);
    if (hasWork) assert.notEqual(hook, null, state);
    if (phase === 'wait') assert.equal(deadline === null, isOperatorsMaintenance(data));
    if (phase === 'rest') assert.equal(data.agent, null);
    if (isBraked(data) && data.requests.length === 0) assert.notEqual(hook?.name, 'work');
    if (state === 'available') assert.deepEqual([data.eraseOwed, this.#isDirty], [false, false]);
  }
}

test('whatever happens, a node is never stuck, never holds a slot at rest, and comes to rest', () => {
  const visited = new Set<string>();
  const round = fc.tuple(
    fc.constantFrom(...VERBS),
    fc.oneof(fc.constant(0), fc.nat(24), fc.nat(24)),
    fc.constantFrom('hook fails', ...MISHAPS),
  );
  const beginning = fc.tuple(
    fc.constantFrom('direct', 'installer', 'ramdisk'),
    fc.constantFrom('enroll', 'manageable', 'available', 'active'),
  );
  const property = fc.property(
    beginning,
    fc.array(round, { minLength: 20, maxLength: 40 }),
    (given, rounds) => {
      const play = new Play(...given);
      const look = () => {
        play.check();
        visited.add(play.node.state);
      };
      for (const [verb, moves, mishap] of rounds) {
        play.verb(verb);
        look();
        for (let move = 0; move < moves && play.advance(); move++) look();
        play.suffer(mishap, verb);
        look();
      }
      const removal = remove(
        machine,
        { ...play.node, data: { ...play.node.data, maintenance: true } },
        'test',
        0,
      ) as any;
      expect(removal.effects.filter(({ event }: any) => event === 'release')).toHaveLength(play.slots.size);
      for (let move = 0; play.advance(); move++) expect(move).toBeLessThan(200);
      expect([phaseOf(play.node.state), play.node.hook, play.slots.size]).toEqual(['rest', null, 0]);
    },
  );
  fc.assert(property, { seed: 7, numRuns: 200 });
  // Inspection over Redfish never waits.
  expect(NODE_STATES.filter((state) => !visited.has(state))).toEqual(['inspect wait']);
});

test('the fleet limit grants in the order of asking, never beyond the limit, and loses nobody', () => {
  const slots = slotsMachine(readProvisioningSettings(LIMITS));
  const property = fc.property(fc.array(fc.option(fc.nat(30), { freq: 2 }), { maxLength: 60 }), (moves) => {
    let snapshot = (start(slots, { id: 'deploy' }, 0) as any).snapshot;
    let asking: number[] = [];
    const granted = new Set<number>();
    for (const [index, leaver] of moves.entries()) {
      asking = leaver === null ? [...asking, index] : asking.filter((each) => each !== leaver);
      const event = {
        name: leaver === null ? 'acquire' : 'release',
        data: { node: 'n', operation: leaver ?? index },
      };
      const result: any = step(slots, snapshot, event, index);
      snapshot = result.snapshot;
      for (const { event: name, data } of result.effects)
        if (name === 'slot_granted') granted.add(data.operation);
      expect(asking.filter((each) => granted.has(each))).toEqual(asking.slice(0, 2));
    }
  });
  fc.assert(property, { seed: 7 });
});

test('a full queue stays within the data limit, and sends latecomers away to ask again', () => {
  const slots = slotsMachine(readProvisioningSettings(LIMITS));
  const ticket = ['99999999-9999-4999-8999-999999999999', Date.now()];
  const { snapshot } = start(
    slots,
    { id: 'deploy', data: { running: [ticket, ticket], queue: Array(3000).fill(ticket) } },
    0,
  ) as any;
  const result: any = step(slots, snapshot, { name: 'acquire', data: { node: 'late', operation: 1 } }, 1);
  expect(result.effects).toMatchObject([{ to: { id: 'late' }, event: 'slot_deferred' }]);
  expect(JSON.stringify(result.snapshot.data).length).toBeLessThan(200_000);
});
