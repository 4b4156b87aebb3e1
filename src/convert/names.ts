import { groupBy } from '../base/group-by.js';
import { MAX_NAME_LENGTH } from '../core/limits.js';
import { ANY_STATE } from '../core/machine.js';
import { type Chart, type ChartEvent, type State, TODO } from './chart.js';

/** A name as a machine file would read it, so that two spellings of it count as a repeat. */
export function plain(name: string): string {
  return name.normalize().replaceAll('\u00a0', ' ').trim();
}

/** Gives the states, and the events that have no name, names that are unique across the machine. */
export class Names {
  readonly #states = new Map<State, string>();
  readonly #events = new Map<ChartEvent, string>();
  readonly #takenEvents: Set<string>;

  constructor({ root, states, rows }: Chart) {
    this.#takenEvents = new Set(rows.flatMap(({ event }) => (typeof event === 'string' ? plain(event) : [])));
    this.#states.set(root, ANY_STATE);
    const taken = new Set([ANY_STATE, TODO]);
    // Names that occur once are placed first, so that a made-up name never takes theirs.
    for (const [name, [state, second]] of groupBy(states, (each) => plain(each.name)))
      if (state && !second) this.#states.set(state, claim(name, taken));
    for (const state of states) {
      if (this.#states.has(state)) continue;
      const name = plain(state.name);
      const qualified = state.parent?.parent ? `${this.state(state.parent)}.${name}` : name;
      this.#states.set(state, claim(qualified.length < MAX_NAME_LENGTH - 4 ? qualified : name, taken));
    }
  }

  state(state: State): string {
    return this.#states.get(state) as string;
  }

  event(event: ChartEvent): string {
    if (typeof event === 'string') return plain(event);
    const name =
      this.#events.get(event) ?? claim(`${this.state(event.state)}.${event.suffix}`, this.#takenEvents);
    this.#events.set(event, name);
    return name;
  }
}

function claim(wanted: string, taken: Set<string>): string {
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted}-${number}`;
  taken.add(name);
  return name;
}
