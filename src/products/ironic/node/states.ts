const STABLE_STATES = ['enroll', 'manageable', 'available', 'active', 'error', 'rescue'] as const;
type StableState = (typeof STABLE_STATES)[number];

/** Ironic's other provisioning states, and the stable state that each one heads for. */
export const TARGETS = {
  verifying: 'manageable',
  deploying: 'active',
  'wait call-back': 'active',
  'deploy failed': 'active',
  'deploy hold': 'active',
  cleaning: 'available',
  'clean wait': 'available',
  'clean failed': 'available',
  'clean hold': 'available',
  deleting: 'available',
  inspecting: 'manageable',
  'inspect failed': 'manageable',
  'inspect wait': 'manageable',
  adopting: 'active',
  'adopt failed': 'active',
  rescuing: 'rescue',
  'rescue wait': 'rescue',
  'rescue failed': 'rescue',
  unrescuing: 'active',
  'unrescue failed': 'active',
  servicing: 'active',
  'service wait': 'active',
  'service failed': 'active',
  'service hold': 'active',
} as const satisfies Record<string, StableState>;

export type NodeState = StableState | keyof typeof TARGETS;

function hasTarget(state: string): state is keyof typeof TARGETS {
  return Object.hasOwn(TARGETS, state);
}

export const NODE_STATES: readonly NodeState[] = [
  ...STABLE_STATES,
  ...Object.keys(TARGETS).filter(hasTarget),
];

const BUSY_STATES = [
  'verifying',
  'deploying',
  'cleaning',
  'deleting',
  'inspecting',
  'adopting',
  'rescuing',
  'unrescuing',
  'servicing',
] as const satisfies NodeState[];

const WAIT_STATES = [
  'wait call-back',
  'clean wait',
  'inspect wait',
  'rescue wait',
  'service wait',
] as const satisfies NodeState[];
export type WaitState = (typeof WAIT_STATES)[number];

const HOLD_STATES = ['deploy hold', 'clean hold', 'service hold'] as const satisfies NodeState[];

/** Who is at work: we, the server, or nobody until the operator says so. `rest` has no operation. */
export type Phase = 'busy' | 'wait' | 'hold' | 'rest';

const PHASES = new Map<string, Phase>([
  ...BUSY_STATES.map((state) => [state, 'busy'] as const),
  ...WAIT_STATES.map((state) => [state, 'wait'] as const),
  ...HOLD_STATES.map((state) => [state, 'hold'] as const),
]);

export function phaseOf(state: string): Phase {
  return PHASES.get(state) ?? 'rest';
}

export function isWaitState(state: string): state is WaitState {
  return phaseOf(state) === 'wait';
}

export const RESTING_STATES = NODE_STATES.filter((state) => phaseOf(state) === 'rest');

export function isStable(state: string): state is StableState {
  return !hasTarget(state);
}
