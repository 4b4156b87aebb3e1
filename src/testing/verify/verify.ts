import { z } from 'zod';
import { faultsOf, formatFault } from '../../base/faults.js';
import { quote } from '../../base/text.js';
import type { Machine } from '../../core/index.js';
import { listOf } from '../../core/statements.js';
import { cannotVerify, checkExamples, type Examples } from './examples.js';
import { type Limits, Search, type SearchResult } from './search.js';
import { World } from './world.js';

export interface VerifyOptions extends Partial<Limits> {
  readonly examples?: Examples;
  /** The actions of a finding's steps. The search takes these first, as far as they can still happen. */
  readonly after?: readonly string[];
  readonly onProgress?: (situations: number, depth: number) => void;
}

export interface Verification extends SearchResult {
  /** Every order was tried, with every event, for these samples. */
  readonly isComplete: boolean;
  /** Events for which it had no valid data. */
  readonly untried: readonly string[];
  /** States that the search never entered, as `machine/state`. */
  readonly unreached: readonly string[];
  readonly assumptions: readonly string[];
}

const optionsSchema = z.strictObject({
  examples: z.unknown().default({}),
  after: z.array(z.string()).default([]),
  situations: z.int().positive().default(200_000),
  seconds: z.number().positive().default(60),
  onProgress: z.unknown().optional(),
});

/** Tries the orders in which events, timers, hooks' answers and messages can reach the machines' instances. */
export function verify(given: Machine | readonly Machine[], options: VerifyOptions = {}): Verification {
  const parsed = optionsSchema.safeParse(options);
  if (!parsed.success) throw cannotVerify(faultsOf(parsed.error).map(formatFault).join('; '));
  const { examples, after, situations, seconds } = parsed.data;
  const machines = new Map<string, Machine>();
  for (const machine of listOf(given)) {
    const other = machines.get(machine.name) ?? machine;
    if (other !== machine)
      throw cannotVerify(`Two machines are named ${quote(machine.name)}. Verify one version at a time`);
    machines.set(machine.name, machine);
  }
  const world = new World(machines, checkExamples(examples, machines));
  const result = new Search(world).run({ situations, seconds }, after, options.onProgress);
  const untried = [...world.untried];
  return {
    ...result,
    isComplete: !result.cutOff && untried.length === 0,
    untried,
    unreached: world.unreached,
    assumptions: [...world.assumptions],
  };
}
