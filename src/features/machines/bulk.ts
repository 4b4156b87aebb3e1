import { Problem } from '../../base/problem.js';
import type { Machine, StepResult } from '../../core/index.js';
import type { Services } from '../../kit/services.js';
import { etagOf, type Instance } from '../../runtime/instance.js';
import type { Answer, Instances } from '../../runtime/instances.js';
import { type RequestOptions, StillPending } from '../../runtime/request-sender.js';
import { MachineNotLoadedError, requireMachine } from '../../runtime/runtime.js';
import { refusalProblem } from '../../runtime/verdict.js';
import type { InstanceQuery } from '../../store/store.js';
import type { BulkResult, BulkView, Selection } from './bulk-schemas.js';
import { cursorAfter, positionAt } from './cursor.js';
import { mapWithinBudget, startTimeBudget } from './time-budget.js';

/** One thing to do to many instances. Both ways throw a `Problem` for a refusal. */
export interface BulkAction {
  apply(instance: Instance, options: RequestOptions): Promise<Answer & Pick<BulkResult, 'descendants'>>;
  /** What `apply` would do. Nothing is changed. */
  trial(instance: Instance, machine: Machine): Promise<Trial> | Trial;
  /** The cause of a problem that it erases. */
  erases?(instance: Instance): string | undefined;
  /** A match that changes in any way after it is listed is skipped. */
  readonly needsUnchanged?: boolean;
}

export type Trial = StepResult & Pick<BulkResult, 'descendants'>;

export interface Bulk {
  readonly services: Services;
  readonly instances: Instances;
  readonly action: BulkAction;
  readonly options: RequestOptions;
  readonly dryRun?: boolean;
  readonly limit: number;
  readonly cursor?: string;
}

/** Acts on one page of matches. One that has left the filter's states since it was listed is skipped. */
export async function forMatches(bulk: Bulk, match: Omit<InstanceQuery, 'limit'>): Promise<BulkView> {
  const { instances, action, limit, cursor } = bulk;
  const page = await instances.list({
    ...match,
    limit,
    after: cursor === undefined ? undefined : positionAt(cursor),
  });
  // An instance that left its state and came back no longer matches `longerThan`, and only its ETag tells.
  const isStrict = action.needsUnchanged || match.enteredBefore !== undefined;
  const ifState = match.states && [...match.states];
  const items = await mapWithinBudget(page.items, startTimeBudget(), (instance) =>
    actOn(bulk, instance, isStrict ? { ifMatch: [etagOf(instance)] } : { ifState }),
  );
  const last = page.more || items.length < page.items.length ? page.items[items.length - 1] : undefined;
  return { items, cursor: last ? cursorAfter(last) : null };
}

/** Acts on one page of the instances that the caller has named. Its cursor is a place in that list. */
export async function forSelection(bulk: Bulk, selection: Selection): Promise<BulkView> {
  const { instances, limit, cursor = '0' } = bulk;
  if (!/^\d+$/.test(cursor))
    throw new Problem(400, 'invalid', 'The cursor is not one that this selection gave.');
  const named = selection.map((each) => (typeof each === 'string' ? { id: each, etag: undefined } : each));
  const distinct = [...new Map(named.map((each) => [each.id, each])).values()];
  const start = Number(cursor);
  const items = await mapWithinBudget(
    distinct.slice(start, start + limit),
    startTimeBudget(),
    async ({ id, etag }): Promise<BulkResult> => {
      const instance = await instances.find(id);
      if (!instance)
        return { id, outcome: 'skipped', state: '', code: 'not-found', detail: 'There is no such instance.' };
      return actOn(bulk, instance, { ifMatch: etag === undefined ? undefined : [etag] });
    },
  );
  return { items, cursor: start + items.length < distinct.length ? String(start + items.length) : null };
}

type Conditions = Pick<RequestOptions, 'ifMatch' | 'ifState'>;

async function actOn(bulk: Bulk, instance: Instance, conditions: Conditions): Promise<BulkResult> {
  const { id, state, incarnation } = instance;
  try {
    if (bulk.dryRun) return await tryOn(bulk, instance, conditions);
    const isRepeat = (await bulk.instances.hasAnswered(id, bulk.options)) || undefined;
    const answer = await bulk.action.apply(instance, {
      ...bulk.options,
      ...conditions,
      ifIncarnation: incarnation,
    });
    const { isDeferred, descendants } = answer;
    return {
      id,
      outcome: isDeferred ? 'deferred' : 'accepted',
      state: answer.instance.state,
      isRepeat,
      descendants,
      problem: bulk.action.erases?.(instance),
    };
  } catch (error) {
    if (error instanceof StillPending) return { id, outcome: 'queued', state };
    if (error instanceof MachineNotLoadedError)
      return { id, outcome: 'refused', state, code: 'machine-not-loaded', detail: `${error.message}.` };
    if (!(error instanceof Problem)) throw error;
    const { code, message: detail, options } = error;
    const outcome = ['precondition-failed', 'not-found'].includes(code) ? 'skipped' : 'refused';
    return { id, outcome, state: String(options.fields?.state ?? state), code, detail };
  }
}

async function tryOn(
  { services, action }: Bulk,
  instance: Instance,
  { ifMatch }: Conditions,
): Promise<BulkResult> {
  const etag = etagOf(instance);
  if (ifMatch && !ifMatch.includes(etag))
    throw new Problem(412, 'precondition-failed', 'The instance has changed.');
  const result = await action.trial(
    instance,
    await requireMachine(services, instance.machine, instance.machineVersion),
  );
  if (!result.ok) throw refusalProblem(result);
  const { isDeferred, snapshot, descendants } = result;
  return {
    id: instance.id,
    outcome: isDeferred ? 'deferred' : 'accepted',
    state: snapshot.state,
    etag,
    descendants,
    problem: action.erases?.(instance),
  };
}
