import type { Secrets } from '../../base/secrets.js';
import { stepOf } from '../../core/hook-runs.js';
import {
  activeStates,
  type HookContext,
  type HookOutcome,
  type HookRun,
  type Machine,
  rowsOf,
} from '../../core/index.js';
import { failureEventOf, NO_EVENT } from '../../core/machine.js';
import { raisesOf } from '../../core/statements.js';
import { fill } from '../../core/template.js';
import { type SignedPlan, sendsEnvelope, skippedCall } from '../../definitions/webhooks/request.js';
import { planOf } from '../../definitions/webhooks/webhook.js';
import type { Instance } from '../../runtime/instance.js';
import { itemsOf } from './examples.js';
import { eventsAnsweredIn } from './hints.js';
import type { Samples } from './samples.js';

export interface Answers {
  readonly successes: readonly HookOutcome[];
  /** Its `when` is false, so it neither calls nor fails. */
  readonly isSkipped?: boolean;
  /** They come from the rows of its state, and not from the hook. */
  readonly areGuessed?: boolean;
}

/** How a call can succeed. No hook is run. Throws if a webhook's request cannot be put together. */
export function answersOf(samples: Samples, instance: Instance, run: HookRun, secrets: Secrets): Answers {
  const { machine, examples } = samples;
  const code = machine.hooks.get(run.name)?.run;
  const plan = planOf(code);
  if (plan) {
    const context = contextOf(instance, run, secrets);
    const skipped = skippedCall(plan, context);
    if (skipped) return { successes: [skipped], isSkipped: true };
    fill([plan.values, plan.body, Object(plan).url], context);
  }
  const holds = plan && (!sendsEnvelope(plan) || plan.save !== undefined);
  const given = examples.answers && Object.hasOwn(examples.answers, run.name) && examples.answers[run.name];
  if (given)
    return {
      successes: itemsOf(given, instance).map(({ event = plan?.onSuccess, data }) => ({
        kind: 'done',
        event,
        data,
        holds,
      })),
    };
  const planned = plan ? plannedAnswers(samples, plan, holds) : [];
  if (plan && !sendsEnvelope(plan)) return { successes: planned };

  const seen = plan ? [] : eventsAnsweredIn(code);
  const others = new Set([
    ...seen,
    ...likelyEvents(machine, instance, run, plan?.onSuccess !== undefined || seen.length > 0),
  ]);
  const guessed = [...others].flatMap((event) =>
    samples.payloads(event, instance).map((data): HookOutcome => ({ kind: 'done', event, data })),
  );
  const successes = [...planned.filter((answer) => Object(answer).event !== undefined), ...guessed];
  return { successes: successes.length > 0 ? successes : [{ kind: 'done' }], areGuessed: true };
}

function plannedAnswers(
  samples: Samples,
  { save, onSuccess, onStatus = {} }: SignedPlan,
  holds?: boolean,
): HookOutcome[] {
  const statuses = Object.entries(onStatus);
  const named = statuses.filter(([status]) => status.startsWith('2')).map(([, event]) => event);
  const events = onSuccess === undefined && named.length > 0 ? named : [onSuccess, ...named];
  const saved = save ? samples.saved(save) : [undefined];
  return [
    ...[...new Set(events)].flatMap((event) =>
      saved.map((data): HookOutcome => ({ kind: 'done', event, data, holds })),
    ),
    ...statuses.flatMap(([status, event]): HookOutcome[] =>
      status.startsWith('2') ? [] : [{ kind: 'done', event, reason: `It answered ${status}` }],
    ),
  ];
}

/** The events of its state's own rows that nothing else in the machine sends. The internal ones, if there are any. */
function likelyEvents(machine: Machine, instance: Instance, run: HookRun, onlyInternal: boolean): string[] {
  const nodes = activeStates(machine, instance).flatMap((name) => machine.states.get(name) ?? []);
  const sent = [
    NO_EVENT,
    failureEventOf(machine, run.name),
    ...nodes.flatMap(({ timers, onDone, react, children }) => [
      ...timers.map(({ event }) => event),
      ...[onDone, react, children?.onEach, children?.onFailure, children?.onDone],
    ]),
    ...rowsOf(machine).flatMap((row) => raisesOf(row).map(({ event }) => event)),
  ];
  const own = machine.states.get(run.state ?? instance.state);
  // A hook that a row has started, as for a reminder, is not what the state waits for.
  if (own?.hook !== run.name && rowsOf(machine).some(({ hook, to }) => hook === run.name && to.length === 0))
    return [];
  const events = [...(own?.rows.keys() ?? [])].filter((event) => !sent.includes(event));
  const internal = events.filter((event) => machine.events.get(event)?.internal);
  return internal.length > 0 || onlyInternal ? internal : events;
}

function contextOf(instance: Instance, run: HookRun, secrets: Secrets): HookContext {
  const { machine, id, data } = instance;
  const { state = instance.state, input, memo, attempt, startedAt = run.notBefore } = run;
  return {
    ...{ machine, id, data: data as object, state, input, memo, attempt, startedAt },
    runId: `run-${stepOf(instance, run)}`,
    signal: new AbortController().signal,
    assertCurrent: () => Promise.resolve(),
    openSecret: (sealed) => secrets.open(sealed),
  };
}
