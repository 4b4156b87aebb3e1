import { type Profile, registeredProfile } from '../../../kit/dashboard/profile.js';
import type { MachineSummary } from '../../../kit/dashboard/shapes.js';
import { plainProfile } from './plain.js';

export function profileOf(machine: string): Profile {
  return { ...plainProfile(machine), ...registeredProfile(machine) };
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
