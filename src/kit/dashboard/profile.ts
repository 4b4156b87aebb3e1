import type { Form } from './dialog.js';
import type { Child } from './dom.js';
import type { MachineSummary, Offer, Shown, Tone } from './shapes.js';

/** A button beside those for the events. */
export interface Action {
  readonly label: string;
  readonly form: Form;
}

/** How the pages present one machine's instances. */
export interface Profile {
  readonly title: string;
  /** What one instance is called in a tree. */
  readonly singular?: string;
  readonly section: string;
  /** Its section comes before the others. */
  readonly comesFirst?: boolean;
  /** It gets no tab of its own. */
  readonly minor?: boolean;
  /** The data starts unfolded. */
  readonly showsData?: boolean;
  /** Shown in the list after the state. */
  readonly columns?: readonly { readonly title: string; cell(instance: Shown): Child }[];
  /** A second line for an instance in the list. */
  summary(instance: Shown): Child;
  /** `related` is what the function of that name gave. */
  facts(instance: Shown, related?: unknown): [term: string, value: Child][];
  /** Reads whatever else its page shows. It is called with each refresh. */
  related?(instance: Shown): Promise<unknown>;
  /** Its state's colour, where the name misleads. */
  tone?(instance: Pick<Shown, 'state' | 'labels'>): Tone | undefined;
  /** Long texts, such as a program's output, each in a box that opens at its end. */
  texts?(instance: Shown): [title: string, text: string | undefined][];
  /** What happens at the deadline, if it is no timeout. */
  deadlineTerm?(instance: Shown): string | undefined;
  /** An id as a tree shows it. */
  shorten?(id: string): string;
  /** The error to show at the top of an instance's page. */
  error?(instance: Shown): string | undefined;
  /** Whether its instances can have descendants of that machine. */
  isKin(machine: string): boolean;
  /** Other machines' trees leave out its instances, since looking among them would read a whole fleet. */
  readonly outsideTrees?: boolean;
  create?(machine: MachineSummary): Action | undefined;
  actions(instance: Shown, machine: MachineSummary | undefined): Action[];
  /** What to ask before an event is sent, in place of the plain form. Undefined leaves its button out. */
  eventForm?(instance: Shown, offer: Offer, plain: Form): Form | undefined;
}

const registered = new Map<string, Partial<Profile>>();

/** Changes how the pages present a machine. What is left out stays as it is for any other machine. */
export function registerProfile(machine: string, profile: Partial<Profile>): void {
  if (registered.has(machine)) throw new Error(`The machine ${machine} has two profiles.`);
  registered.set(machine, profile);
}

export function registeredProfile(machine: string): Partial<Profile> | undefined {
  return registered.get(machine);
}
