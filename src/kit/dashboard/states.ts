import { type Child, h } from './dom.js';
import type { MachineSummary, Tone } from './shapes.js';

/** A definition cannot say that a state is a failure, so its name has to. Colour is never the only sign. */
export function toneOf(machine: MachineSummary | undefined, state: string): Tone {
  const { rests, waits, tone } = machine?.states.find(({ name }) => name === state) ?? {};
  if (tone) return tone;
  const words = ` ${state.replace(/([a-z])([A-Z])/g, '$1 $2').replace(/[\W_]+/g, ' ')} `.toLowerCase();
  if (/ (fail(ed|ure)?|error|lost|expired|unhealthy|rejected|timed out|broken) /.test(words)) return 'bad';
  if (/ (killed|cancell?ed|released|decommissioned|shutdown) /.test(words)) return 'over';
  if (rests || / (succeeded|finished|done|completed|localized) $/.test(words)) return 'good';
  return waits || / (wait|hold) /.test(words) ? 'wait' : 'busy';
}

export function statePill(machine: MachineSummary | undefined, state: string): HTMLElement {
  return h('span', { class: `pill ${toneOf(machine, state)}` }, state);
}

/** A pill for each active leaf. */
export function statePills(machine: MachineSummary | undefined, active: readonly string[]): Child {
  return active.map((state, index) => [index > 0 && ' ', statePill(machine, state)]);
}

/** The leaves and every state around them. */
export function withParents(machine: MachineSummary | undefined, active: readonly string[]): string[] {
  const states = new Set(active);
  for (const state of states) states.add(machine?.states.find(({ name }) => name === state)?.parent ?? state);
  return [...states];
}

export const counted = (count: number): string => count.toLocaleString('en');
