import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { type Machine, migrate } from '../../core/index.js';
import type { Catalog } from '../../definitions/catalog.js';
import { suggestion } from '../../definitions/suggest.js';
import type { Instance } from '../../runtime/instance.js';
import { noSuchMachine } from '../../runtime/verdict.js';
import type { MigrationBody } from './migration-schemas.js';

/** Which instances go to which version, and into which states. */
export class MigrationPlan {
  private constructor(
    readonly target: Machine,
    readonly states: Readonly<Record<string, string>>,
    private readonly sources: ReadonlyMap<number, Machine>,
    private readonly from: number | undefined,
  ) {}

  /** Throws a `Problem` for a version or a state that does not exist. */
  static async of(catalog: Catalog, newest: Machine, body: MigrationBody): Promise<MigrationPlan> {
    const versions = new Map(
      (await catalog.versions(newest.name)).map(({ machine }) => [machine.version, machine]),
    );
    const to = body.to ?? newest.version;
    const from = body.from ?? undefined;
    const target = versions.get(to);
    if (!target) throw noSuchMachine(newest.name, to);
    if (from !== undefined && !versions.has(from)) throw noSuchMachine(newest.name, from);
    if (from === to) throw new Problem(400, 'invalid', `"from" and "to" are both version ${to}.`);
    const sources = [...versions].filter(([version]) =>
      from === undefined ? version < to : version === from,
    );
    const plan = new MigrationPlan(target, body.states ?? {}, new Map(sources), from);
    const faults = [...plan.mappingFaults()];
    if (faults.length > 0)
      throw new Problem(400, 'invalid', `The mapping is not valid: ${faults.join('; ')}`);
    return plan;
  }

  appliesTo({ machineVersion }: Instance): boolean {
    return this.from === undefined ? machineVersion < this.target.version : machineVersion === this.from;
  }

  /** The state that the instance would get, or why it cannot move. */
  dryRun(instance: Instance): { state: string } | { reason: string } {
    const source = this.sources.get(instance.machineVersion);
    if (!source) return { reason: `Its version, ${instance.machineVersion}, is not loaded.` };
    const result = migrate(source, this.target, instance, { states: this.states }, Date.now());
    return result.ok ? { state: result.snapshot.state } : { reason: result.message };
  }

  /** The old states that the target version lacks and that the plan does not rename. */
  unmapped(): string[] {
    return [...this.oldStates()].filter(
      (state) => !this.target.states.has(state) && !Object.hasOwn(this.states, state),
    );
  }

  private oldStates(): Set<string> {
    return new Set([...this.sources.values()].flatMap(({ states }) => [...states.keys()]));
  }

  private *mappingFaults(): Generator<string> {
    const old = this.oldStates();
    const { states, version } = this.target;
    for (const [from, to] of Object.entries(this.states)) {
      if (!old.has(from))
        yield `${quote(from)} is not a state of any version to move from${suggestion(from, old)}`;
      if (!states.has(to))
        yield `${quote(to)} is not a state of version ${version}${suggestion(to, states.keys())}`;
    }
  }
}
