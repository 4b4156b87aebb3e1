import { messageOf } from '../../base/errors.js';
import type { Secrets } from '../../base/secrets.js';
import type { Address, Machine } from '../../core/index.js';
import { formatAddress } from '../../runtime/address.js';
import { awaitedCalls, currentCalls, findCall } from '../../runtime/entity/calls.js';
import type { Input } from '../../runtime/entity/decide.js';
import { type EntityState, instanceOf } from '../../runtime/entity/state.js';
import type { Instance } from '../../runtime/instance.js';
import { type Commit, MemoryDriver } from '../memory-driver.js';
import { answersOf } from './answers.js';
import { enabledTimers } from './clock.js';
import type { Examples } from './examples.js';
import { type Fault, faultIn } from './faults.js';
import { Samples } from './samples.js';
import { keyOf, type OpenCall, type Situation } from './situation.js';

/** What one step leads to. A situation with a fault is not followed further. */
export interface Outcome {
  readonly situation: Situation;
  readonly fault?: Fault;
  /** The instance that took the step, as it is afterwards. */
  readonly instance?: Instance;
}

/** The machines, and the service's own decisions applied to a situation of theirs. */
export class World {
  /** What the search took for granted, in sentences. */
  readonly assumptions = new Set<string>();
  /** Events that it could not try, for want of data. */
  readonly untried = new Set<string>();
  /** As `machine/state`. */
  readonly #reached = new Set<string>();
  readonly #samples: ReadonlyMap<string, Samples>;
  readonly #driver: MemoryDriver;
  #commit: Commit | undefined;

  constructor(
    readonly machines: ReadonlyMap<string, Machine>,
    examples: Examples,
  ) {
    const given = new Map(Object.entries(examples));
    this.#samples = new Map(
      [...machines].map(([name, machine]) => [name, new Samples(machine, given.get(name))]),
    );
    this.#driver = new MemoryDriver(
      0,
      (name) => machines.get(name),
      (commit) => {
        this.#commit = commit;
      },
    );
  }

  get secrets(): Secrets {
    return this.#driver.secrets;
  }

  /** The leaves that no step so far has entered, as `machine/state`. */
  get unreached(): string[] {
    return [...this.machines.values()]
      .flatMap(({ name, states }) =>
        [...states.values()].flatMap((node) => (node.substates.length === 0 ? `${name}/${node.name}` : [])),
      )
      .filter((state) => !this.#reached.has(state));
  }

  samplesOf(machine: string): Samples {
    return this.#samples.get(machine) as Samples;
  }

  keyOf(situation: Situation): string {
    return keyOf(situation, (entity) =>
      enabledTimers(this.samplesOf(entity.address.machine).machine, entity).map(
        ({ name, state }) => `${state}.${name}`,
      ),
    );
  }

  /** Each step takes a millisecond, which keeps the timers in the order of their starts. */
  apply(from: Situation, address: Address, operation: Input): Outcome {
    const driver = this.#driver;
    const now = from.now + 1;
    const key = formatAddress(address);
    const { machine } = this.samplesOf(address.machine);
    const earlier = from.entities.get(key);
    const before = earlier && instanceOf(earlier);
    driver.reset(now, earlier, from.claims);
    try {
      driver.signal(address, operation);
    } catch (error) {
      const state = before?.state ?? machine.initial;
      return {
        situation: from,
        fault: { kind: 'threw', machine: machine.name, state, message: messageOf(error) },
      };
    }
    const commit = this.#commit as Commit;
    for (const { to, entered = [] } of commit.changes)
      for (const state of [to, ...entered]) this.#reached.add(`${machine.name}/${state}`);
    const committed = driver.entities.get(key) as EntityState;
    const own = this.#openCalls(from, earlier, committed);
    // A call that cannot answer holds nothing up. The search keeps messages in order itself.
    const entity: EntityState = {
      ...committed,
      awaited: awaitedCalls(committed).filter((call) => findCall(own, call)),
      unanswered: committed.unanswered?.filter((call) => findCall(own, call)),
      recent: [],
      lastSent: [],
    };
    const situation: Situation = {
      ...from,
      now,
      entities: new Map(from.entities).set(key, entity),
      claims: driver.claims.size > 0 || from.claims.size > 0 ? new Map(driver.claims) : from.claims,
      inFlight: [...from.inFlight, ...driver.inFlight.filter(({ address: to }) => this.#isGiven(to.machine))],
      openCalls: [...from.openCalls.filter((call) => formatAddress(call.address) !== key), ...own],
    };
    return { situation, fault: faultIn(machine, before, commit, now), instance: instanceOf(entity) };
  }

  #isGiven(machine: string): boolean {
    if (this.machines.has(machine)) return true;
    this.assumptions.add(`Messages to ${machine} go nowhere, since that machine was not given.`);
    return false;
  }

  /** The entity's superseded calls that may still answer, each with the answers that it had when it was at work. */
  #openCalls(from: Situation, earlier: EntityState | undefined, entity: EntityState): OpenCall[] {
    const { address } = entity;
    const known = from.openCalls.filter((call) => formatAddress(call.address) === formatAddress(address));
    return (entity.unanswered ?? []).flatMap(({ incarnation, step, hook }): OpenCall[] => {
      const call = { incarnation, step };
      if (!earlier || !findCall(awaitedCalls(entity), call)) return [];
      const run = findCall(currentCalls(earlier), call)?.hook;
      if (!run) return known.filter((each) => findCall([each], call));
      try {
        const instance = instanceOf(earlier) as Instance;
        const { successes, isSkipped } = answersOf(
          this.samplesOf(address.machine),
          instance,
          run,
          this.secrets,
        );
        return isSkipped ? [] : [{ ...call, address, hook, answers: successes }];
      } catch {
        // It made no call. That is found a step earlier, where it is due.
        return [];
      }
    });
  }
}
