import type { PayloadOf, TransitionOf } from '../../../index.js';
import { releaseInstance } from '../api/nodes/allocation.js';
import type { Site } from '../site.js';
import type { NodeData, NodeStep } from './data.js';
import type { TableEvent } from './event-names.js';
import type { NodeEvents } from './events.js';
import { begin, fail, succeed } from './outcomes.js';
import { planAutomatedClean } from './plans.js';
import type { NodeState } from './states.js';
import * as verbs from './verbs.js';

type Action<Payload = unknown> = (step: NodeStep<Payload>, context: Site) => void;

/** Each event's action gets that event's payload. */
type Row<Event extends TableEvent = TableEvent> = {
  [Name in Event]: readonly [
    from: NodeState | NodeState[],
    event: Name,
    to: NodeState,
    action?: Action<PayloadOf<NodeEvents, Name>>,
  ];
}[Event];

type Transition<Event extends TableEvent = TableEvent> = TransitionOf<NodeData, NodeState, NodeEvents, Event>;

/** Two rows use an operator's verb for the machine's own move. */
function ownMove(action: Action): Action {
  return (step, context) => {
    if (step.event.external) step.refuse(`The node takes this step itself, once ${step.state} is done.`);
    action(step, context);
  };
}

const cleanAfterUndeploy: Action = (step, context) => {
  succeed(step);
  releaseInstance(step);
  step.update({ instance_info: {}, instance_name: null, holdsData: step.data.holdsData ?? true });
  begin(step, planAutomatedClean(step, context), context.settings);
};

// biome-ignore format: one row a line
const ROWS: readonly Row[] = [
  ['enroll', 'manage', 'verifying', verbs.verify],
  ['verifying', 'done', 'manageable', succeed],
  ['verifying', 'fail', 'enroll', fail],
  [['available', 'clean failed', 'inspect failed', 'adopt failed'], 'manage', 'manageable'],

  [['manageable', 'inspect failed'], 'inspect', 'inspecting', verbs.inspect],
  ['inspecting', 'wait', 'inspect wait'],
  ['inspect wait', 'resume', 'inspecting'],
  [['inspecting', 'inspect wait'], 'done', 'manageable', succeed],
  [['inspecting', 'inspect wait'], 'fail', 'inspect failed', fail],
  ['inspect wait', 'abort', 'inspect failed', verbs.abortNow],

  [['manageable', 'adopt failed'], 'adopt', 'adopting', verbs.adopt],
  ['adopting', 'done', 'active', succeed],
  ['adopting', 'fail', 'adopt failed', fail],

  ['manageable', 'provide', 'cleaning', verbs.provide],
  ['manageable', 'clean', 'cleaning', verbs.clean],
  ['cleaning', 'wait', 'clean wait'],
  ['clean wait', 'resume', 'cleaning'],
  [['cleaning', 'clean wait'], 'hold', 'clean hold'],
  ['clean hold', 'unhold', 'clean wait', verbs.unhold],
  ['cleaning', 'done', 'available', succeed],
  ['cleaning', 'manage', 'manageable', ownMove(succeed)],
  [['cleaning', 'clean wait'], 'fail', 'clean failed', fail],
  [['clean wait', 'clean hold'], 'abort', 'clean failed', verbs.abortNow],

  [['available', 'deploy failed'], 'deploy', 'deploying', verbs.deploy],
  [['active', 'error', 'deploy failed'], 'rebuild', 'deploying', verbs.deploy],
  ['deploying', 'wait', 'wait call-back'],
  ['wait call-back', 'resume', 'deploying'],
  [['deploying', 'wait call-back'], 'hold', 'deploy hold'],
  ['deploy hold', 'unhold', 'wait call-back', verbs.unhold],
  ['deploying', 'done', 'active', succeed],
  [['deploying', 'wait call-back'], 'fail', 'deploy failed', fail],
  [['wait call-back', 'deploy hold'], 'abort', 'deploy failed', verbs.abortNow],

  [['active', 'error', 'wait call-back', 'deploy failed'], 'delete', 'deleting', verbs.undeploy],
  [['rescue', 'rescue wait', 'rescue failed', 'unrescue failed'], 'delete', 'deleting', verbs.undeploy],
  [['service wait', 'service failed'], 'delete', 'deleting', verbs.undeploy],
  ['deleting', 'clean', 'cleaning', ownMove(cleanAfterUndeploy)],
  ['deleting', 'fail', 'error', fail],

  [['active', 'rescue', 'rescue failed', 'unrescue failed', 'service failed'], 'rescue', 'rescuing', verbs.rescue],
  ['rescuing', 'wait', 'rescue wait'],
  ['rescue wait', 'resume', 'rescuing'],
  ['rescuing', 'done', 'rescue', succeed],
  [['rescuing', 'rescue wait'], 'fail', 'rescue failed', fail],
  ['rescue wait', 'abort', 'rescue failed', verbs.abortNow],

  [['rescue', 'rescue failed', 'unrescue failed'], 'unrescue', 'unrescuing', verbs.unrescue],
  ['unrescuing', 'done', 'active', succeed],
  ['unrescuing', 'fail', 'unrescue failed', fail],

  [['active', 'service failed', 'service hold'], 'service', 'servicing', verbs.service],
  [['servicing', 'service failed'], 'wait', 'service wait'],
  ['service wait', 'resume', 'servicing'],
  [['servicing', 'service wait', 'service failed'], 'hold', 'service hold'],
  ['service hold', 'unhold', 'service wait', verbs.unhold],
  ['servicing', 'done', 'active', succeed],
  [['servicing', 'service wait', 'service hold'], 'fail', 'service failed', fail],
  [['service wait', 'service hold'], 'abort', 'service failed', verbs.abortNow],
  ['service failed', 'abort', 'active', verbs.abandonService],
];

export function transitions(context: Site): Transition[] {
  function transitionOf<Event extends TableEvent>([from, event, to, action]: Row<Event>): Transition<Event> {
    return { from, event, to, action: action && ((step): void => action(step, context)) };
  }
  return ROWS.map(transitionOf);
}

export function hasRow(state: NodeState, event: TableEvent): boolean {
  return ROWS.some(([from, name]) => name === event && [from].flat().includes(state));
}
