import { h, show, svg } from '../../../kit/dashboard/dom.js';
import { messageOf, request } from '../../../kit/dashboard/http.js';
import { machinePath } from '../../../kit/dashboard/links.js';
import type { Change, MachineSummary } from '../../../kit/dashboard/shapes.js';
import { counted, toneOf, withParents } from '../../../kit/dashboard/states.js';
import { viewport } from './viewport.js';

/** What to mark on a machine's picture. */
export interface Marks {
  readonly machine: MachineSummary | undefined;
  readonly version: number;
  readonly counts?: ReadonlyMap<string, number>;
  /** An instance's active states, leaves first, or the state that the list is filtered by. */
  readonly current: readonly string[];
  /** The moves that an instance has made. */
  readonly trail?: readonly Change[];
}

export interface Diagram {
  readonly element: HTMLElement;
  mark(marks: Marks): void;
  /** Tries again, if the picture could not be loaded. */
  loadIfMissing(): void;
}

const HINT = 'Point at a state to see where it leads.';

const STEPS = new Map([
  ['ArrowDown', 1],
  ['ArrowRight', 1],
  ['ArrowUp', -1],
  ['ArrowLeft', -1],
]);

/** With `choose`, states are buttons. They share one tab stop, and the arrow keys move between them. */
export function diagram(name: string, choose?: (state: string) => void): Diagram {
  const view = viewport();
  const caption = h('p', { class: 'caption muted' }, HINT);
  const element = h(
    'section',
    { class: 'card diagram', 'aria-label': 'Diagram' },
    view.tools,
    view.element,
    caption,
  );
  const all = (selector: string): SVGGElement[] => [...view.element.querySelectorAll<SVGGElement>(selector)];
  let latest: Marks;
  let loading: number | undefined;
  let revealed: string | undefined;

  async function load(version: number): Promise<void> {
    try {
      const source = await (
        await request('GET', `/api${machinePath(name)}/graph?format=svg&version=${version}`)
      ).text();
      if (loading !== version) return;
      const picture = document.adoptNode(
        new DOMParser().parseFromString(source, 'image/svg+xml').documentElement,
      );
      picture.querySelector('title')?.remove();
      view.hold(picture as Element as SVGSVGElement);
      for (const [index, state] of all('.state').entries()) enliven(state, index === 0);
      revealed = undefined;
      show(caption, HINT);
      paint();
    } catch (error) {
      loading = undefined;
      show(caption, `The diagram could not be loaded. ${messageOf(error)}`);
    }
  }

  function enliven(state: SVGGElement, first: boolean): void {
    state.setAttribute('tabindex', first ? '0' : '-1');
    state.setAttribute('role', choose ? 'button' : 'img');
    state.append(svg('g', { class: 'badge' }), svg('g', { class: 'alarm' }));
    for (const type of ['pointerenter', 'focus']) state.addEventListener(type, () => spotlight(state));
    for (const type of ['pointerleave', 'blur']) state.addEventListener(type, () => spotlight(undefined));
    state.addEventListener('click', () => choose?.(state.dataset.state ?? ''));
    state.addEventListener('keydown', (event) => {
      const step = STEPS.get(event.key);
      const states = all('.state');
      const next = step && states.at((states.indexOf(state) + step) % states.length);
      if (next) {
        state.setAttribute('tabindex', '-1');
        next.setAttribute('tabindex', '0');
        next.focus();
      } else if (event.key === 'Enter' || event.key === ' ') choose?.(state.dataset.state ?? '');
      else return;
      event.preventDefault();
    });
  }

  function spotlight(state: SVGGElement | undefined): void {
    const lit = state?.dataset.state;
    view.element.classList.toggle('spotlit', lit !== undefined);
    for (const { classList, dataset } of all('.edge'))
      classList.toggle('lit', dataset.from === lit || dataset.to === lit);
    const [title, ...rows] = state?.querySelector('title')?.textContent?.split('\n') ?? [];
    if (title)
      show(
        caption,
        h('b', {}, title),
        rows.length > 0 ? rows.map((row) => h('span', {}, row)) : ' is an end.',
      );
  }

  function paint(): void {
    const { machine, counts, current, trail = [] } = latest;
    for (const state of all('.state')) {
      const own = state.dataset.state ?? '';
      const count = counts?.get(own) ?? 0;
      const isCurrent = current.includes(own);
      state.dataset.tone = count > 0 || isCurrent ? toneOf(machine, own) : '';
      state.classList.toggle('current', isCurrent);
      state.classList.toggle(
        'visited',
        trail.some(({ to, entered }) => to === own || entered?.includes(own)),
      );
      const problems = (counts && machine?.states.find((each) => each.name === own)?.problems) ?? 0;
      const alarm = problems > 0 ? `, ${counted(problems)} with a problem` : '';
      state.setAttribute('aria-label', counts ? `${own}: ${counted(count)}${alarm}` : own);
      state.setAttribute(choose ? 'aria-pressed' : 'aria-current', String(isCurrent));
      drawBadge(state, 'badge', count > 0 ? counted(count) : '');
      drawBadge(state, 'alarm', problems > 0 ? `! ${counted(problems)}` : '');
      if (own === (current[0] ?? machine?.states[0]?.name) && own !== revealed) {
        revealed = own;
        view.reveal(state);
      }
    }
    for (const { classList, dataset } of all('.edge')) {
      const isTaken = trail.some(({ from, to, entered, active }, index) => {
        const before = trail.slice(0, entered ? index : 0).findLast((row) => row.active)?.active ?? [
          from ?? '',
        ];
        return active
          ? withParents(machine, before).includes(dataset.from ?? '') && entered?.includes(dataset.to ?? '')
          : from === dataset.from && to === dataset.to;
      });
      classList.toggle('taken', isTaken);
    }
  }

  function loadIfMissing(): void {
    if (!latest || loading === latest.version) return;
    loading = latest.version;
    void load(loading);
  }

  return {
    element,
    loadIfMissing,
    mark(marks): void {
      latest = marks;
      paint();
      loadIfMissing();
    },
  };
}

/** The count is at the box's top right corner, and that of the problems below it. */
function drawBadge(state: SVGGElement, kind: 'badge' | 'alarm', text: string): void {
  const [badge, box] = [state.querySelector(`.${kind}`), state.querySelector('rect')];
  if (!badge || !box) return;
  const width = Math.max(24, 12 + 8.4 * text.length);
  const x = box.x.baseVal.value + box.width.baseVal.value - 16 + width / 2;
  const y = box.y.baseVal.value + (kind === 'badge' ? -3 : box.height.baseVal.value + 3);
  show(
    badge,
    text !== '' && [
      svg('rect', { x: x - width / 2, y: y - 12, width, height: 22, rx: 11 }),
      svg('text', { x, y: y + 4.5 }, text),
    ],
  );
}
