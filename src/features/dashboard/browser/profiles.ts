import { type Profile, registeredProfile } from '../../../kit/dashboard/profile.js';
import type { MachineSummary, Shown } from '../../../kit/dashboard/shapes.js';
import { plainProfile } from './plain.js';

export function profileOf(machine: string): Profile {
  return { ...plainProfile(machine), ...registeredProfile(machine) };
}

/** The machine, with the colour that this instance's state has. */
export function withToneOf(
  instance: Pick<Shown, 'machine' | 'state' | 'labels'>,
  machine: MachineSummary | undefined,
): MachineSummary | undefined {
  const tone = registeredProfile(instance.machine)?.tone?.(instance);
  if (!tone || !machine) return machine;
  return {
    ...machine,
    states: machine.states.map((state) => (state.name === instance.state ? { ...state, tone } : state)),
  };
}

export function sectionsOf(
  machines: readonly MachineSummary[],
): { title: string; machines: MachineSummary[] }[] {
  const profiles = machines.map(({ name }) => profileOf(name));
  const titles = [...profiles.filter(({ comesFirst }) => comesFirst), plainProfile(''), ...profiles].map(
    ({ section }) => section,
  );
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
