import { ask } from '../../../kit/dashboard/dialog.js';
import { button, type Child, h, show } from '../../../kit/dashboard/dom.js';
import type { Action } from '../../../kit/dashboard/profile.js';
import type { MachineSummary } from '../../../kit/dashboard/shapes.js';
import { counted, toneOf } from '../../../kit/dashboard/states.js';
import { diagram } from './diagram.js';
import { instanceList } from './instance-list.js';
import { machineOf, type Page } from './page.js';
import { pauseNotice, pauseOrResume } from './pausing.js';
import { profileOf } from './profiles.js';

export function machinePage(page: Page, name: string, query: URLSearchParams): HTMLElement {
  const profile = profileOf(name);
  const header = h('header', { class: 'title' });
  const chips = h('div', { class: 'chips', role: 'group', 'aria-label': 'Filter by state' });
  const list = instanceList(page, name, query, () => picture.loadIfMissing());
  const picture = diagram(name, toggle);
  const columns = h('div', { class: 'columns' }, list.element, picture.element);

  function toggle(state: string | undefined): void {
    list.filter({ state: state === list.current().state ? undefined : state });
    paint();
  }

  function chip(state: string | undefined, count: number, tone: string): HTMLElement {
    const props = {
      'data-key': state ?? '',
      class: `pill ${tone}`,
      'aria-pressed': String(state === list.current().state),
    };
    return button([`${state ?? 'All'} `, h('b', {}, counted(count))], () => toggle(state), props);
  }

  function problemChip({ problems }: MachineSummary): Child {
    const isOn = list.current().problem !== undefined;
    const flip = (): void => {
      list.filter({ problem: isOn ? undefined : 'true' });
      paint();
    };
    const props = { 'data-key': '\n', class: 'pill bad', 'aria-pressed': String(isOn) };
    return (isOn || problems > 0) && button(['With a problem ', h('b', {}, counted(problems))], flip, props);
  }

  function heading(machine: MachineSummary): Child {
    // A product's own API takes only operators.
    const creation =
      (machine.managedBy ? machine.may.operate : machine.may.send) && profile.create?.(machine);
    const opener = ({ label, form }: Action, kind: string): HTMLElement =>
      button(`${label}…`, () => void ask(form).then(page.refreshMachines).then(paint), {
        class: kind,
        'data-key': label,
      });
    const about = [
      profile.title !== name && name,
      machine.version > 1 && `version ${machine.version}`,
      machine.description,
    ];
    return [
      h('h1', {}, profile.title),
      h('p', { class: 'muted' }, about.filter(Boolean).join(' · ')),
      h(
        'div',
        { class: 'buttons' },
        machine.may.operate && opener(pauseOrResume(machine), ''),
        creation && opener(creation, 'primary'),
      ),
      pauseNotice(machine),
    ];
  }

  function paint(): void {
    const machine = machineOf(page, name);
    columns.hidden = !machine;
    show(header, machine ? heading(machine) : h('h1', {}, `There is no machine named ${name}`));
    if (!machine) return;
    const occupied = machine.states.filter((state) => state.count > 0 || state.name === list.current().state);
    show(
      chips,
      chip(undefined, machine.total, 'plain'),
      occupied.map((state) => chip(state.name, state.count, toneOf(machine, state.name))),
      problemChip(machine),
    );
    const counts = new Map(machine.states.map((state) => [state.name, state.count]));
    picture.mark({ machine, version: machine.version, counts, current: [list.current().state ?? []].flat() });
  }

  page.setTitle(profile.title);
  page.watchMachines(paint);
  return h('div', {}, header, chips, columns);
}
