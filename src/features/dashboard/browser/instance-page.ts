import { button, type Child, h, show } from '../../../kit/dashboard/dom.js';
import { ApiError, get } from '../../../kit/dashboard/http.js';
import { nameOf } from '../../../kit/dashboard/instance.js';
import { type Address, instanceLink, instancePath, machineLink } from '../../../kit/dashboard/links.js';
import type { Change, Detail, Shown } from '../../../kit/dashboard/shapes.js';
import { counted, statePills, withParents } from '../../../kit/dashboard/states.js';
import { clock, moment } from '../../../kit/dashboard/time.js';
import { controls } from './controls.js';
import { diagram } from './diagram.js';
import { machineOf, type Page } from './page.js';
import { profileOf, withToneOf } from './profiles.js';
import { problemNotice } from './repairs.js';
import { readHistory, timeline } from './timeline.js';
import { tree } from './tree.js';

const ROWS_AT_FIRST = 50;

type Reading = Detail & { rows: Change[]; related: unknown };

export function instancePage(page: Page, address: Address): HTMLElement {
  const profile = profileOf(address.machine);
  const header = h('header', { class: 'title' });
  const summary = h('div');
  const history = h('section', { class: 'card', 'aria-label': 'Timeline' });
  const data = h('pre', { tabindex: 0 });
  const picture = diagram(address.machine);
  const buttons = controls(() => refresh());
  const columns = h(
    'div',
    { class: 'columns', hidden: true },
    h(
      'div',
      { class: 'stack' },
      h('section', { class: 'card', 'aria-label': 'Summary' }, summary, buttons.element),
      tree(page, address),
      history,
      h('details', { class: 'card', open: profile.showsData }, h('summary', {}, 'Data'), data),
    ),
    picture.element,
  );
  let rowsWanted = ROWS_AT_FIRST;
  let last: Reading | undefined;

  async function read(): Promise<Reading> {
    const detail = await get<Detail>(`/dashboard/api${instancePath(address)}`);
    // The id may have been reused since.
    const known = last?.instance.createdAt === detail.instance.createdAt ? last.rows : [];
    const [rows, related] = await Promise.all([
      readHistory(detail.instance, rowsWanted, known),
      // The page is still of use without it, as to one who may not read it.
      profile.related?.(detail.instance).catch(() => undefined),
    ]);
    buttons.serviceAnswers();
    picture.loadIfMissing();
    return { ...detail, rows, related };
  }

  function use(reading: Reading): void {
    last = reading;
    const { instance, rows, related } = reading;
    const machine = withToneOf(instance, machineOf(page, address.machine));
    const error = profile.error?.(instance);
    columns.hidden = false;
    page.setTitle(`${nameOf(instance)}: ${instance.state}`);
    show(
      header,
      heading(nameOf(instance)),
      h('span', { role: 'status', class: 'big' }, statePills(machine, instance.active)),
    );
    show(
      summary,
      error && h('p', { class: 'notice bad' }, error),
      problemNotice(instance),
      facts([
        ...timing(instance, profile.deadlineTerm?.(instance)),
        ...profile.facts(instance, related),
        ...identity(instance),
      ]),
      profile.texts?.(instance).map(([title, text]) => text && output(title, text)),
    );
    buttons.update(reading, machine);
    const earlier = rows.length === rowsWanted ? instance.version - rows.length : 0;
    show(
      history,
      h('h2', {}, 'Timeline'),
      timeline(rows, machine),
      earlier > 0 && button(`Show earlier (${counted(earlier)} left)`, showEarlier, { class: 'quiet' }),
    );
    show(data, JSON.stringify(instance.data, null, 2));
    picture.mark({
      machine,
      version: instance.machineVersion,
      current: withParents(machine, instance.active),
      trail: rows,
    });
  }

  function showEarlier(): void {
    rowsWanted *= 4;
    last = undefined;
    void refresh();
  }

  function heading(name: string): Child {
    return [h('a', { class: 'crumb', href: machineLink(address.machine) }, profile.title), h('h1', {}, name)];
  }

  function trouble(error: unknown): boolean {
    if (!(error instanceof ApiError) || ![400, 404].includes(error.status)) return false;
    columns.hidden = true;
    show(header, heading(address.id), h('p', { class: 'notice wait', role: 'alert' }, error.message));
    return true;
  }

  const refresh = page.poll({ read, use, trouble });
  page.setTitle(address.id);
  return h('div', {}, header, columns);
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's escape sequences begin with one
const TERMINAL_CODES = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[ -/]*[0-~])/g;

/** As a terminal would leave it, without the colours. */
function output(title: string, text: string): HTMLElement {
  const lines = text.replace(TERMINAL_CODES, '').split(/\r*\n/);
  const plain = lines.map((line) => line.split('\r').findLast(Boolean) ?? '').join('\n');
  return h(
    'figure',
    {},
    h('figcaption', {}, title),
    h('div', { class: 'tail', tabindex: 0 }, h('pre', {}, plain)),
  );
}

function timing(
  { state, target, enteredAt, timers, hooks, deferred, children }: Shown,
  deadlineTerm = 'Times out in',
): [string, Child][] {
  const countdown = (at: string): HTMLElement =>
    h('strong', { class: 'countdown', role: 'timer' }, clock('until', at));
  const atWork = hooks.map(({ name, attempt, notBefore, paused }, index) => [
    index > 0 && '; ',
    name,
    paused ? ', paused' : attempt > 1 && [`, attempt ${attempt} in `, clock('until', notBefore)],
  ]);
  // A term is also its row's key, so timers that share a name share a row.
  const timerNames = [...new Set(timers.map(({ name }) => name))];
  return [
    ['In state for', clock('since', enteredAt)],
    ...timerNames.map((name): [string, Child] => [
      name === 'timeout' ? deadlineTerm : `Timer ${name} in`,
      timers
        .filter((timer) => timer.name === name)
        .map(({ at }, index) => [index > 0 && ', ', countdown(at)]),
    ]),
    ['Heading for', target !== state && target],
    [hooks.length > 1 ? 'Hooks at work' : 'Hook at work', hooks.length > 0 && atWork],
    ['Deferred', deferred.map(({ event }) => event).join(', ')],
    [
      'Waiting for',
      children.map(({ machine, count, running }) => `${running} of ${count} ${machine}`).join(', '),
    ],
  ];
}

function identity(instance: Shown): [string, Child][] {
  const { id, parent, createdAt, machineVersion } = instance;
  return [
    ['Created', moment(createdAt)],
    ['Machine version', machineVersion > 1 && String(machineVersion)],
    ['Id', nameOf(instance) !== id && h('code', {}, id)],
    ['Parent', parent && h('a', { href: instanceLink(parent) }, parent.id)],
  ];
}

function facts(pairs: readonly [string, Child][]): HTMLElement {
  const shown = pairs.filter(([, value]) => value);
  return h(
    'dl',
    {},
    shown.map(([term, value]) => h('div', { 'data-key': term }, h('dt', {}, term), h('dd', {}, value))),
  );
}
