import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import type { Instance } from '../../runtime/instance.js';
import type { Instances } from '../../runtime/instances.js';
import { type RequestOptions, StillPending } from '../../runtime/request-sender.js';
import type { InstanceQuery } from '../../store/store.js';
import { cursorAfter, positionAt } from './cursor.js';
import type { MigrationPlan } from './migration-plan.js';
import type { MigrationBody, MigrationView } from './migration-schemas.js';
import { mapWithinBudget, startTimeBudget } from './time-budget.js';

const MAX_STRANDED_LISTED = 100;

/** Without the data, a thousand of which would be too much to hold. */
type Mover = Pick<Instance, 'id' | 'state' | 'machineVersion' | 'createdAt'>;
type Position = InstanceQuery['after'];

/**
 * The part of a migration that one request does. A first pass checks every instance, and a second moves them.
 * The cursor holds the pass and the position in it. The service keeps nothing, so any request may be repeated.
 */
export class MigrationRequest {
  readonly #isTimeUp = startTimeBudget();
  readonly #view: MigrationView;

  constructor(
    private readonly instances: Instances,
    private readonly plan: MigrationPlan,
    private readonly caller: RequestOptions,
  ) {
    this.#view = {
      to: plan.target.version,
      moves: [],
      stranded: [],
      strandedCount: 0,
      unmapped: plan.unmapped(),
      migrated: 0,
      queued: 0,
      failed: [],
      cursor: null,
    };
  }

  async run({ cursor, dryRun, limit }: MigrationBody): Promise<MigrationView> {
    const [, pass = 'check', place] = /^(check|move)\.(.+)$/.exec(cursor ?? '') ?? [];
    if (cursor && (!place || (dryRun && pass === 'move')))
      throw new Problem(400, 'invalid', 'The cursor is not one that this migration gave.');
    const after = place === undefined ? undefined : positionAt(place);
    if (pass === 'check') {
      await this.check(after);
      if (!dryRun) this.refuseIfStranded();
      if (dryRun || this.#view.cursor) return this.#view;
    }
    await this.move(pass === 'move' ? after : undefined, limit);
    return this.#view;
  }

  private async check(after: Position): Promise<void> {
    const view = this.#view;
    const moves = new Map<string, MigrationView['moves'][number]>();
    for await (const instance of this.instances.scan({ after })) {
      const { id, state, machineVersion: fromVersion } = instance;
      const outcome = this.plan.appliesTo(instance) ? this.plan.dryRun(instance) : undefined;
      if (outcome && 'state' in outcome) {
        const key = `${fromVersion} ${state}`;
        moves.set(key, {
          fromVersion,
          from: state,
          to: outcome.state,
          count: (moves.get(key)?.count ?? 0) + 1,
        });
      } else if (outcome && view.strandedCount++ < MAX_STRANDED_LISTED)
        view.stranded.push({ id, state, ...outcome });
      if (this.#isTimeUp()) {
        view.cursor = `check.${cursorAfter(instance)}`;
        break;
      }
    }
    view.moves = [...moves.values()];
    view.unmapped = this.plan.unmapped();
  }

  private refuseIfStranded(): void {
    const { stranded, strandedCount, unmapped } = this.#view;
    const [first] = stranded;
    if (!first) return;
    const detail = `Nothing was migrated, since ${strandedCount} of the instances cannot move. The first is ${quote(first.id)}: ${first.reason}`;
    throw new Problem(409, 'would-strand', detail, { fields: { stranded, strandedCount, unmapped } });
  }

  private async move(after: Position, limit: number): Promise<void> {
    const chosen: Mover[] = [];
    let stoppedAt: Mover | undefined;
    for await (const instance of this.instances.scan({ after })) {
      const { id, state, machineVersion, createdAt } = instance;
      if (this.plan.appliesTo(instance)) chosen.push({ id, state, machineVersion, createdAt });
      if (chosen.length < limit && !this.#isTimeUp()) continue;
      stoppedAt = instance;
      break;
    }
    const { length } = await mapWithinBudget(chosen, this.#isTimeUp, (instance) => this.moveOne(instance));
    if (length < chosen.length) stoppedAt = chosen[length - 1];
    if (stoppedAt) this.#view.cursor = `move.${cursorAfter(stoppedAt)}`;
  }

  private async moveOne({ id, state, machineVersion: from }: Mover): Promise<void> {
    const { target, states, drop } = this.plan;
    try {
      await this.instances.migrate(id, { from, to: target.version, states, drop }, this.caller);
      this.#view.migrated++;
    } catch (error) {
      if (error instanceof StillPending) this.#view.queued++;
      else if (!(error instanceof Problem)) throw error;
      else {
        const { machineVersion, state: now = state } = error.options.fields ?? {};
        const isGoneOrMoved = error.code === 'not-found' || machineVersion === target.version;
        if (!isGoneOrMoved) this.#view.failed.push({ id, state: String(now), reason: error.message });
      }
    }
  }
}
