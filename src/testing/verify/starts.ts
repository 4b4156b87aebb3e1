import { quote } from '../../base/text.js';
import { type Machine, start } from '../../core/index.js';
import { createIntent } from '../../runtime/intents.js';
import { cannotVerify } from './examples.js';
import { hasThrown } from './faults.js';
import { type Move, requestFor, withData } from './moves.js';
import { NOTHING, type Situation } from './situation.js';
import { combinations } from './values.js';
import type { Outcome, World } from './world.js';

type Creation = readonly [machine: string, data: unknown];

/** The ways in which the search can begin. */
export function startsOf(world: World): Move[] {
  const machines = [...world.machines.values()];
  const children = new Set(machines.flatMap((machine) => childrenOf(world, machine)));
  const together = new Map<string, readonly unknown[]>();
  const alone: Creation[][] = [];
  for (const { name } of machines) {
    const { starts, examples } = world.samplesOf(name);
    if (children.has(name) && !examples.start) continue;
    if (starts.length === 0 && !examples.start)
      throw cannotVerify(
        `No starting data could be made up that ${name} takes. Give some in the examples, under "start"`,
      );
    if (examples.id === undefined) alone.push(...starts.map((data): Creation[] => [[name, data]]));
    else together.set(name, starts);
  }
  const groups = [...alone, ...combinations(together).map(Object.entries)].filter(
    (group) => group.length > 0,
  );
  if (groups.length === 0)
    throw cannotVerify('No machine is started. Give one of them a "start" in the examples');
  return groups.map((group) => ({
    text: group.map(([name, data]) => `${name}/${idOf(world, name)} is created${withData(data)}`).join('; '),
    make: () =>
      group.reduce<Outcome>(
        (last, creation) => (last.fault ? last : create(world, last.situation, creation)),
        {
          situation: NOTHING,
        },
      ),
  }));
}

function childrenOf(world: World, { name, states }: Machine): string[] {
  const children = [...states.values()].flatMap((state) => state.children?.machine ?? []);
  const missing = children.find((child) => !world.machines.has(child));
  if (missing)
    throw cannotVerify(`${name} starts children of the machine ${quote(missing)}. Give that machine too`);
  return children.filter((child) => child !== name);
}

const idOf = (world: World, machine: string): string => world.samplesOf(machine).examples.id ?? '1';

function create(world: World, from: Situation, [name, data]: Creation): Outcome {
  const { machine } = world.samplesOf(name);
  const id = idOf(world, name);
  const trial = start(machine, { id, data }, from.now);
  if (!trial.ok && hasThrown(trial))
    return {
      situation: from,
      fault: { kind: 'threw', machine: name, state: trial.state, message: trial.message },
    };
  if (!trial.ok)
    throw cannotVerify(
      `${name} refuses to start${withData(data)}: ${trial.message.replace(/\.$/, '')}. Give other data in the examples, under "start"`,
    );
  const address = { machine: name, id };
  return world.apply(
    from,
    address,
    requestFor(from, address, createIntent(machine, { id, data }, world.secrets, from.now)),
  );
}
