import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { type Machine, migrate } from '../../core/index.js';
import { leavesOf, lineOf, lostState } from '../../core/tree.js';
import { suggestion } from '../../definitions/suggest.js';
import type { Services } from '../../kit/services.js';
import type { Instance } from '../../runtime/instance.js';
import { noSuchMachine } from '../../runtime/verdict.js';
import type { MigrationBody } from './migration-schemas.js';

/** Which instances go to which version, and into which states. */
export class MigrationPlan {
  /** The states in which `dryRun` has found instances that their own version no longer has. */
  readonly #lost = new Set<string>();

  private constructor(
    readonly target: Machine,
    readonly states: Readonly<Record<string, string>>,
    readonly drop: readonly string[],
    private readonly versions: ReadonlyMap<number, Machine>,
    private readonly from: number | undefined,
  ) {}

  /** Throws a `Problem` for a version or a state that does not exist. */
  static async of(
    { machines, instances }: Services,
    newest: Machine,
    body: MigrationBody,
  ): Promise<MigrationPlan> {
    const versions = new Map(
      (await machines.versions(newest.name)).map(({ machine }) => [machine.version, machine]),
    );
    const to = body.to ?? newest.version;
    const from = body.from ?? undefined;
    const target = versions.get(to);
    if (!target) throw noSuchMachine(newest.name, to);
    if (from !== undefined && !versions.has(from)) throw noSuchMachine(newest.name, from);
    if (from === to) throw new Problem(400, 'invalid', `"from" and "to" are both version ${to}.`);
    const plan = new MigrationPlan(target, body.states ?? {}, body.drop ?? [], versions, from);
    // A later page may come after the last instance has left a lost state.
    const occupied = body.cursor
      ? Object.keys(plan.states)
      : [...(await instances(newest.name).countActive()).counts.keys()];
    const faults = [...plan.mappingFaults(occupied.filter((state) => !target.states.has(state)))];
    if (faults.length > 0)
      throw new Problem(400, 'invalid', `The mapping is not valid: ${faults.join('; ')}`);
    return plan;
  }

  /** An instance that is on the target version already moves only if that has lost its state. */
  appliesTo(instance: Instance): boolean {
    const { machineVersion } = instance;
    const { version } = this.target;
    if (this.from !== undefined) return machineVersion === this.from;
    return (
      machineVersion < version ||
      (machineVersion === version && lostState(this.target, instance) !== undefined)
    );
  }

  /** The state that the instance would get, or why it cannot move. */
  dryRun(instance: Instance): { state: string } | { reason: string } {
    const { target, states, drop } = this;
    const source = this.versions.get(instance.machineVersion);
    if (!source) return { reason: `Its version, ${instance.machineVersion}, is not loaded.` };
    for (const state of leavesOf(instance)) if (!source.states.has(state)) this.#lost.add(state);
    const between = [...this.versions.values()].filter(
      ({ version }) => version > source.version && version < target.version,
    );
    const skipped = between.find(({ convert }) => convert) ?? (target.convert && between.at(-1));
    if (skipped)
      return {
        reason: `A "convert" takes the data of the version before it, so migrate to version ${skipped.version} first.`,
      };
    const result = migrate(source, target, instance, { states, drop }, Date.now());
    return result.ok ? { state: result.snapshot.state } : { reason: result.message };
  }

  /** The old states that the target version lacks and that the plan does not rename. */
  unmapped(): string[] {
    const hasPlace = (state: string): boolean =>
      this.target.nodes.has(state) ||
      Object.hasOwn(this.states, state) ||
      // A parent goes where its leaves go, and they go where it is mapped to.
      [...this.versions.values()].some(({ nodes }) => {
        const node = nodes.get(state);
        return (
          node &&
          (node.history ||
            node.substates.length > 0 ||
            lineOf(node).some(({ name }) => Object.hasOwn(this.states, name)))
        );
      });
    return [...this.oldStates()].filter((state) => !hasPlace(state));
  }

  private oldStates(): Set<string> {
    const sources = [...this.versions.values()].filter(({ version }) =>
      this.from === undefined ? version < this.target.version : version === this.from,
    );
    return new Set([...sources.flatMap(({ nodes }) => [...nodes.keys()]), ...this.#lost]);
  }

  private *mappingFaults(occupied: readonly string[]): Generator<string> {
    const old = new Set([...this.oldStates(), ...occupied]);
    const { nodes: states, version } = this.target;
    for (const [from, to] of Object.entries(this.states)) {
      if (!old.has(from))
        yield `${quote(from)} is not a state of any version to move from${suggestion(from, old)}`;
      if (!states.has(to))
        yield `${quote(to)} is not a state of version ${version}${suggestion(to, states.keys())}`;
    }
  }
}
