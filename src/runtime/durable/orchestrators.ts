import { EntityId, type OrchestrationContext, type Task } from 'durable-functions';
import { z } from 'zod';
import {
  ENTITY_NAME,
  type Envelope,
  envelopeSchema,
  HOOK_ACTIVITY,
  type HookCall,
  hookCallSchema,
  wrap,
} from '../operations.js';

// Running orchestrations replay this code. Never change what it yields: add an orchestrator with a new name.

const alarmSchema = z.object({ key: z.string(), at: z.number() });
export type AlarmInput = z.output<typeof alarmSchema>;

/** Wakes an entity, which then looks at what is due. */
export function* alarmOrchestrator({ df }: OrchestrationContext): Generator<Task, void, unknown> {
  const { key, at } = alarmSchema.parse(df.getInput());
  yield df.createTimer(new Date(at));
  df.signalEntity(new EntityId(ENTITY_NAME, key), 'wake', wrap({ op: 'wake', at }));
}

const hookInputSchema = z.object({ key: z.string(), call: z.string(), notBefore: z.number().optional() });
export type HookInput = z.output<typeof hookInputSchema>;

const activityAnswerSchema = z.object({ result: envelopeSchema.nullish(), isBusy: z.boolean().nullish() });
export type ActivityAnswer = z.output<typeof activityAnswerSchema>;

/** How long a call sleeps, each time that it finds no slot. After the last, the entity hears of it. */
const PAUSES_FOR_A_SLOT_MS = [1000, 2000, 4000, 8000, 15_000, 15_000, 15_000];

/** Makes one call of a hook, and always reports to the entity. */
export function* hookOrchestrator({ df }: OrchestrationContext): Generator<Task, void, unknown> {
  const { key, call, notBefore } = hookInputSchema.parse(df.getInput());
  const report = (fields: object): Envelope => wrap({ op: 'result', ...parseCall(call), ...fields });
  if (notBefore !== undefined) yield df.createTimer(new Date(notBefore));
  let answer: ActivityAnswer;
  try {
    answer = activityAnswerSchema.parse(yield df.callActivity(HOOK_ACTIVITY, { call }));
    for (const pause of PAUSES_FOR_A_SLOT_MS) {
      if (!answer.isBusy) break;
      yield df.createTimer(new Date(df.currentUtcDateTime.getTime() + pause));
      answer = activityAnswerSchema.parse(yield df.callActivity(HOOK_ACTIVITY, { call }));
    }
  } catch {
    answer = { result: report({ crashed: true, cause: 'The process ended during the call' }) };
  }
  df.signalEntity(new EntityId(ENTITY_NAME, key), 'result', answer.result ?? report({}));
}

/** What 0.1.0 started. */
export function* hookOrchestratorV1({ df }: OrchestrationContext): Generator<Task, void, unknown> {
  const { key, call, notBefore } = hookInputSchema.parse(df.getInput());
  if (notBefore !== undefined) yield df.createTimer(new Date(notBefore));
  let answer: ActivityAnswer;
  try {
    answer = activityAnswerSchema.parse(yield df.callActivity(HOOK_ACTIVITY, { call }));
  } catch {
    answer = { result: wrap({ op: 'result', ...parseCall(call) }) };
  }
  if (answer.result) df.signalEntity(new EntityId(ENTITY_NAME, key), 'result', answer.result);
}

export function parseCall(call: string): HookCall {
  return hookCallSchema.parse(JSON.parse(call));
}
