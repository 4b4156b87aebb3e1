import type { MachineSummary, Offer, Shown } from '../shapes.js';
import type { Form } from './dialog.js';
import type { Child } from './dom.js';
import { nodeProfile } from './nodes.js';
import { plainProfile } from './plain.js';
import { yarnProfile } from './yarn.js';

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
  /** It gets no tab of its own. */
  readonly minor?: boolean;
  /** The data starts unfolded. */
  readonly showsData?: boolean;
  /** Shown in the list after the state. */
  readonly columns?: readonly { readonly title: string; cell(instance: Shown): Child }[];
  /** A second line for an instance in the list. */
  summary(instance: Shown): Child;
  facts(instance: Shown): [term: string, value: Child][];
  /** Long texts, each in a box of its own. */
  texts?(instance: Shown): [title: string, text: string | undefined][];
  /** What happens at the deadline, if it is no timeout. */
  deadlineTerm?(instance: Shown): string | undefined;
  /** An id as a tree shows it. */
  shorten?(id: string): string;
  /** The error to show at the top of an instance's page. */
  error?(instance: Shown): string | undefined;
  /** Whether its instances can have descendants of that machine. */
  isKin(machine: string): boolean;
  create?(machine: MachineSummary): Action | undefined;
  actions(instance: Shown, machine: MachineSummary | undefined): Action[];
  /** What to ask before an event is sent, in place of the plain form. */
  eventForm?(instance: Shown, offer: Offer, plain: Form): Form | undefined;
}

export function profileOf(machine: string): Profile {
  if (machine === 'ironic-node') return nodeProfile;
  return yarnProfile(machine) ?? plainProfile(machine);
}

export function sectionsOf(
  machines: readonly MachineSummary[],
): { title: string; machines: MachineSummary[] }[] {
  const titles = [
    nodeProfile.section,
    plainProfile('').section,
    ...machines.map(({ name }) => profileOf(name).section),
  ];
  const rank = ({ name }: MachineSummary): number => Number(profileOf(name).minor ?? false);
  return [...new Set(titles)]
    .map((title) => ({
      title,
      machines: machines
        .filter(({ name }) => profileOf(name).section === title)
        .sort((a, b) => rank(a) - rank(b)),
    }))
    .filter((section) => section.machines.length > 0);
}
