import { expect, test } from 'vitest';
import type { Machine } from '../../src/core/index.js';
import { subscriptionMachine } from '../../src/features/subscriptions/machine.js';
import { slotsMachine } from '../../src/products/ironic/fleet/slots.js';
import { readProvisioningSettings } from '../../src/products/ironic/settings.js';
import { SCHEDULER } from '../../src/products/yarn/ids.js';
import { type Examples, verify } from '../../src/testing/index.js';
import { describeVerification } from '../../src/testing/verify/report.js';
import { machineWith } from '../support/provisioning/machine.js';
import { APP, JOB, machines } from '../support/yarn/machines.js';

// Most of our own machines count without end, so their searches end at this budget. `VERIFY_SITUATIONS` raises that.

const BUDGET = Number(process.env.VERIFY_SITUATIONS ?? 10_000);

function expectSound(given: Machine[], examples: Examples, leastDepth: number, situations = BUDGET) {
  const result = verify(given, { examples, situations, seconds: 3600 });
  const report = describeVerification(result).join('\n');
  expect([result.findings.length, result.untried], report).toEqual([0, []]);
  expect(result.depth, report).toBeGreaterThanOrEqual(leastDepth);
}

const withInvariants = (machine: Machine, invariants: Record<string, (instance: any) => boolean>) => ({
  ...machine,
  options: { ...machine.options, invariants },
});
const none = (names: Iterable<string>) => Object.fromEntries([...names].map((name) => [name, []]));

test('the slots of the fleet limit', () => {
  const tickets = ['a', 'b', 'c', 'd'].map((node) => ({ node, operation: 1 }));
  const isKnown = ({ running, queue }: any, node: string) =>
    [...running, ...queue].some(([each]) => each === node);
  const slots = withInvariants(
    slotsMachine({ ...readProvisioningSettings({}), limits: { deploy: 2, clean: 2 } }),
    {
      'the limit holds': ({ data }) => data.running.length <= 2,
      'no slot is idle while a node waits': ({ data }) =>
        data.queue.length === 0 || data.running.length === 2,
    },
  );
  const acquire = ({ data }: any) => tickets.filter(({ node }) => !isKnown(data, node));
  expectSound([slots], { [slots.name]: { id: 'deploy', events: { acquire, release: tickets } } }, 4);
});

test('a subscription', () => {
  const machine = withInvariants(
    subscriptionMachine(() => Promise.reject()),
    {
      'an error is shown only while deliveries fail': ({ data }) =>
        (data.lastError === null) === (data.failures === 0),
    },
  );
  const settings = { endpoint: '', shown: { url: '', secret: '' }, filter: {} };
  const round = { cursor: null, delivered: 0, more: false };
  const rounds = [
    round,
    { ...round, more: true },
    { ...round, failure: { error: 'x' } },
    { ...round, failure: { error: 'x', gone: true } },
  ];
  const examples = {
    start: [{ ...settings, cursor: null }],
    events: { pause: [{}], resume: [{}], nudge: [{}], configure: [settings] },
    answers: { deliver: rounds.map((data) => ({ event: 'round', data })) },
  };
  expectSound([machine], { [machine.name]: examples }, 5);
});

test.each(['fake-hardware', 'redfish'])('a node with the driver %s', (driver) => {
  const machine = withInvariants(machineWith({}), {
    'a node at rest has no operation': ({ state, data }) =>
      !/^(enroll|manageable|available|active)$/.test(state) || !data.operation,
  });
  const redfish = {
    deploy_interface: 'ramdisk',
    automated_clean: false,
    driver_info: { redfish_address: 'https://bmc.example' },
    instance_info: { boot_iso: 'https://images.example/a.iso' },
  };
  const verbs = ['manage', 'provide', 'inspect', 'active', 'rebuild', 'deleted', 'abort'];
  const callers = [...machine.events].flatMap(([name, { internal }]) => (internal ? [] : name));
  const examples = {
    start: [{ driver, ...(driver === 'redfish' && redfish) }],
    events: {
      ...none(callers),
      provision: verbs.map((target) => ({ target })),
      cancel: [{}],
      power: ({ data }: any) => (data.requests.length === 0 ? [{ target: 'power off' }] : []),
      set_maintenance: ({ data }: any) => [{ maintenance: !data.maintenance }],
    },
    answers: { work: [{ event: 'step', data: {} }] },
  };
  expectSound([machine], { [machine.name]: examples }, 8);
});

/** A worker that obeys its next order, or whose process ends. */
function heartbeats({ data }: any) {
  const [order] = data.orders;
  const beat = (report: object) => ({
    received: order?.seq ?? data.lastOrder,
    reports: [{ ...report, seq: data.lastReport + 1 }],
  });
  if (!order) return [];
  const { kind, container, resource, app } = order;
  if (kind === 'clean') return [beat({ kind: 'cleaned', app })];
  if (kind === 'download')
    return ['downloaded', 'download-failed'].map((end) => beat({ kind: end, resource, name: 'r', bytes: 1 }));
  if (kind === 'stop') return [beat({ kind: 'exited', container, exitCode: 143, stopped: true })];
  return [0, 1].map((exitCode) => {
    const { received, reports } = beat({ kind: 'launched', container });
    const exit = { kind: 'exited', container, exitCode, result: { maps: 1 }, seq: data.lastReport + 2 };
    return { received, reports: [...reports, exit] };
  });
}

test.each([APP.spec, { ...JOB, reduces: 0, taskAttempts: 1 }])(
  "YARN's machines, with one $kind on one worker",
  (spec) => {
    const examples = {
      ...Object.fromEntries([...machines.keys()].map((name) => [name, { start: [] }])),
      [SCHEDULER.machine]: { id: 'default', start: [{ cluster: 1 }] },
      'yarn-rm-node': {
        id: 'w:1',
        start: [{ name: 'w', memoryMb: 4096, vcores: 2 }],
        events: { STATUS_UPDATE: heartbeats },
      },
      'yarn-rm-app': {
        id: 'application_1_0001',
        start: [{ ...APP, spec, maxAttempts: 1 }],
        events: { KILL: ({ state }: any) => (/^(SUBMITTED|ACCEPTED|RUNNING)$/.test(state) ? [{}] : []) },
      },
    };
    // Its races lie up to 20 steps deep.
    expectSound([...machines.values()], examples, 18, BUDGET * 2.5);
  },
);
