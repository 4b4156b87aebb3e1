import { type Child, h } from '../../../kit/dashboard/dom.js';
import { machineLink } from '../../../kit/dashboard/links.js';
import type { MachineSummary } from '../../../kit/dashboard/shapes.js';
import { counted } from '../../../kit/dashboard/states.js';
import { profileOf, sectionsOf } from './profiles.js';

const MOST_TABS = 6;

/** Tabs for the machines that people start from. The overview lists them all. */
export function navigation(machines: readonly MachineSummary[], current: string | undefined): Child {
  const ordered = sectionsOf(machines).flatMap((section) => section.machines);
  const tabs = ordered.filter(({ name }) => !profileOf(name).minor).slice(0, MOST_TABS);
  const shown = ordered.filter((machine) => tabs.includes(machine) || machine.name === current);
  return [
    h('a', { href: '#/', 'aria-current': current === undefined && 'page' }, 'Overview'),
    shown.map((machine) =>
      h(
        'a',
        {
          'data-key': machine.name,
          href: machineLink(machine.name),
          'aria-current': machine.name === current && 'page',
        },
        profileOf(machine.name).title,
        ' ',
        h('span', { class: 'count' }, counted(machine.total)),
        machine.problems > 0 &&
          h('span', { class: 'count alarm', title: 'With a problem' }, `! ${counted(machine.problems)}`),
      ),
    ),
  ];
}
