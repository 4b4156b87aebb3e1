import { quote } from '../base/text.js';
import type { HookFunction, Machine } from '../core/index.js';

export type Fakes = Readonly<Record<string, HookFunction | 'real'>>;

interface Entry {
  readonly given: Machine;
  /** As the entities know it. */
  readonly machine: Machine;
  fakes: Fakes | undefined;
}

/** The machines of one test, with the fakes for their hooks. */
export class TestCatalog {
  readonly #entries = new Map<string, Entry[]>();

  /**
   * Adds a machine as a version of `name`, and returns it as the entities know it. Every machine that is loaded
   * from a file is version 1, so one whose number is taken gets the next, as it would in the service.
   */
  add(given: Machine, fakes?: Fakes, name = given.name): Machine {
    for (const hook of Object.keys(fakes ?? {}))
      if (!given.hooks.has(hook)) throw new Error(`${quote(hook)} is not a hook of ${given.name}`);
    const entries = this.#entries.get(name) ?? [];
    const known = entries.find((entry) => entry.given === given);
    if (known) {
      known.fakes = fakes ?? known.fakes;
      return known.machine;
    }
    const versions = entries.map(({ machine }) => machine.version);
    const version = versions.includes(given.version) ? Math.max(...versions) + 1 : given.version;
    const machine = { ...given, name, version };
    this.#entries.set(name, [...entries, { given, machine, fakes }]);
    return machine;
  }

  /** With no version, the newest that the test has named. One that was only migrated to does not count. */
  find(name: string, version?: number): Machine | undefined {
    const entries = this.#entries.get(name) ?? [];
    if (version !== undefined) return entries.find(({ machine }) => machine.version === version)?.machine;
    const named = entries.flatMap(({ machine, fakes }) => (fakes ? [machine] : []));
    return named.sort((a, b) => b.version - a.version)[0];
  }

  /** Undefined if the hook has no fake. A version that was only migrated to uses the fakes of the first. */
  hookFunction(machine: Machine, hook: string): HookFunction | undefined {
    const entries = this.#entries.get(machine.name) ?? [];
    const fakes = entries.find((entry) => entry.machine === machine)?.fakes ?? entries[0]?.fakes ?? {};
    const fake = Object.hasOwn(fakes, hook) ? fakes[hook] : undefined;
    return fake === 'real' ? machine.hooks.get(hook)?.run : fake;
  }
}
