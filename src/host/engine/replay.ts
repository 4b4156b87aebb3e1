import { messageOf } from '../../base/errors.js';
import type { FunctionApp } from '../function-app.js';
import type { Signal } from './entity-batch.js';

/** How a timer or an activity ended. `value` is JSON text; a timer has neither it nor `error`. */
export interface TaskResult {
  task: number;
  at: number;
  value?: string;
  error?: string;
}

export interface Orchestration {
  id: string;
  name: string;
  /** JSON text. */
  input: string | null;
  createdAt: number;
  /** How many of its actions have been carried out. The last is the one that it waits for. */
  actions: number;
  results: TaskResult[];
}

export interface ActivityCall {
  name: string;
  input?: unknown;
}

/** What an orchestrator decided, having seen every result so far. */
export interface Decision {
  status: 'Running' | 'Completed' | 'Failed';
  actions: number;
  signals: Signal[];
  dueAt?: number;
  activity?: ActivityCall;
  /** JSON text. */
  output?: string;
}

interface OrchestratorState {
  isDone: boolean;
  actions: Action[][];
  output?: unknown;
  error?: string;
}

interface Action {
  actionType: number;
  functionName: string;
  instanceId: string;
  operation: string;
  fireAt: Date | string;
  input?: unknown;
}

/** By the SDK's `ActionType`. */
const ACTION_NAMES = [
  'callActivity',
  'callActivityWithRetry',
  'callSubOrchestrator',
  'callSubOrchestratorWithRetry',
  'continueAsNew',
  'createTimer',
  'waitForExternalEvent',
  'callEntity',
  'callHttp',
  'signalEntity',
  'scheduledSignalEntity',
  'Task.any',
  'Task.all',
  'lock',
  'unlock',
];

const EVENT = {
  executionStarted: 0,
  taskCompleted: 5,
  taskFailed: 6,
  timerFired: 11,
  orchestratorStarted: 12,
};

/** The SDK's `ReplaySchema.V2`: one flat list of actions, and timers of any length. */
const REPLAY_SCHEMA = 1;

const FAILURE_MARK = '\n\n$OutOfProcData$:';

/** Runs the orchestrator from its start. It stores nothing, and reports a failure as the status `Failed`. */
export async function replay(app: FunctionApp, orchestration: Orchestration): Promise<Decision> {
  const state = await invokeOrchestrator(app, orchestration);
  const actions = state.actions.flat();
  const decision: Decision = { status: 'Running', actions: actions.length, signals: [] };
  const end = (status: Decision['status'], output: unknown): Decision => ({
    status,
    actions: actions.length,
    signals: decision.signals,
    output: JSON.stringify(output ?? null),
  });

  for (const { actionType, input, ...action } of actions.slice(orchestration.actions)) {
    const name = ACTION_NAMES[actionType] ?? `action ${actionType}`;
    if (name === 'createTimer') decision.dueAt = new Date(action.fireAt).getTime();
    else if (name === 'callActivity') decision.activity = { name: action.functionName, input };
    else if (name === 'signalEntity') {
      const { instanceId: entity, operation } = action;
      decision.signals.push({ entity, operation, input: JSON.stringify(input) ?? null });
    } else return end('Failed', `The embedded host does not support ${name}.`);
  }
  if (state.error !== undefined) return end('Failed', state.error);
  if (state.isDone) return end('Completed', state.output);
  if (decision.activity || Number.isFinite(decision.dueAt)) return decision;
  return end(
    'Failed',
    'The orchestrator waits for nothing: a timer has no valid time, or its code has changed.',
  );
}

async function invokeOrchestrator(
  app: FunctionApp,
  orchestration: Orchestration,
): Promise<OrchestratorState> {
  const { id, name, input, createdAt, results } = orchestration;
  const trigger = {
    instanceId: id,
    input: input === null ? undefined : JSON.parse(input),
    isReplaying: results.length > 0,
    upperSchemaVersion: REPLAY_SCHEMA,
    history: [
      turnStarted(createdAt),
      { EventType: EVENT.executionStarted },
      ...results.flatMap((result) => [turnStarted(result.at), toEvent(result)]),
    ],
  };
  try {
    return (await app.call(name, trigger)) as OrchestratorState;
  } catch (error) {
    const message = messageOf(error);
    const mark = message.indexOf(FAILURE_MARK);
    if (mark < 0) return { isDone: false, actions: [], error: message };
    return { error: 'The orchestrator failed.', ...JSON.parse(message.slice(mark + FAILURE_MARK.length)) };
  }
}

function turnStarted(at: number): object {
  return { EventType: EVENT.orchestratorStarted, Timestamp: new Date(at) };
}

function toEvent({ task, value, error }: TaskResult): object {
  if (error !== undefined)
    return { EventType: EVENT.taskFailed, TaskScheduledId: task, Reason: error, Details: '' };
  if (value !== undefined) return { EventType: EVENT.taskCompleted, TaskScheduledId: task, Result: value };
  return { EventType: EVENT.timerFired, TimerId: task };
}
