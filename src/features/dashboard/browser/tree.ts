import { button, type Child, h, show } from '../../../kit/dashboard/dom.js';
import { get } from '../../../kit/dashboard/http.js';
import { type Address, instanceLink, instancePath } from '../../../kit/dashboard/links.js';
import type { MachineSummary, Relative } from '../../../kit/dashboard/shapes.js';
import { counted, statePill, toneOf } from '../../../kit/dashboard/states.js';
import { machineOf, type Page } from './page.js';
import { profileOf, withToneOf } from './profiles.js';

/** Of one parent's children, this many are shown at first, and this many more with each click. */
const BATCH = 30;
/** Among more siblings than this, each starts folded, unless something in it failed. */
const FEW = 8;

/** An instance's descendants. It stays hidden while there are none. */
export function tree(page: Page, root: Address): HTMLElement {
  const element = h('section', { class: 'card family', hidden: true });
  const { isKin, shorten } = profileOf(root.machine);
  const folds = new Map<string, boolean>();
  const batches = new Map<string, number>();
  let relatives: Relative[] = [];

  const keyOf = ({ machine, id }: Address): string => `${machine}/${id}`;
  const toned = (relative: Relative): MachineSummary | undefined =>
    withToneOf(relative, machineOf(page, relative.machine));
  const failed = (relative: Relative): boolean =>
    toneOf(toned(relative), relative.state) === 'bad' || relative.children.some(failed);

  function paint(): void {
    element.hidden = relatives.length === 0;
    show(element, h('h2', {}, 'Tree'), branch(root, relatives, relatives.length));
  }

  function branch(parent: Address, children: readonly Relative[], total: number): HTMLElement {
    const key = keyOf(parent);
    const limit = batches.get(key) ?? BATCH;
    const ordered =
      children.length > BATCH ? children.toSorted((a, b) => Number(failed(b)) - Number(failed(a))) : children;
    const more = (): void => {
      batches.set(key, limit + BATCH);
      paint();
    };
    return h(
      'ul',
      {},
      children.length > FEW && h('li', { class: 'chips' }, tally(children)),
      ordered.slice(0, limit).map((child) => twig(child, children.length <= FEW || failed(child))),
      children.length > limit &&
        h('li', {}, button(`Show more (${counted(children.length - limit)} left)`, more, { class: 'quiet' })),
      total > children.length &&
        h(
          'li',
          {},
          h('a', { href: instanceLink(parent) }, `${counted(total - children.length)} more on its own page`),
        ),
    );
  }

  function twig(relative: Relative, openAtFirst: boolean): HTMLElement {
    const { machine, id, name, state, children, childCount } = relative;
    const open = folds.get(keyOf(relative)) ?? openAtFirst;
    const fold = (): void => {
      folds.set(keyOf(relative), !open);
      paint();
    };
    return h(
      'li',
      { 'data-key': keyOf(relative) },
      h(
        'div',
        { class: 'twig' },
        childCount > 0 &&
          button('', fold, {
            class: 'fold',
            'aria-expanded': String(open),
            'aria-label': `Children of ${id}`,
          }),
        h('span', { class: 'muted' }, profileOf(machine).singular ?? machine),
        h(
          'a',
          { href: instanceLink(relative), title: id, 'aria-label': name ?? id },
          name ?? shorten?.(id) ?? id,
        ),
        statePill(toned(relative), state),
      ),
      open && childCount > 0 && branch(relative, children, childCount),
    );
  }

  function tally(children: readonly Relative[]): Child {
    const counts = new Map<string, { first: Relative; count: number }>();
    for (const child of children) {
      const key = `${child.machine}/${child.state}/${toneOf(toned(child), child.state)}`;
      counts.set(key, { first: child, count: (counts.get(key)?.count ?? 0) + 1 });
    }
    return [...counts.values()].map(({ first, count }) =>
      h(
        'span',
        { class: `pill ${toneOf(toned(first), first.state)}` },
        `${profileOf(first.machine).singular ?? first.machine} ${first.state} `,
        h('b', {}, counted(count)),
      ),
    );
  }

  page.poll({
    async read(): Promise<Relative[]> {
      const among = page.machines().flatMap(({ name }) => (isKin(name) ? name : []));
      return among.length > 0
        ? get(`/dashboard/api${instancePath(root)}/family`, { among: among.join() })
        : [];
    },
    use(read): void {
      relatives = read;
      paint();
    },
    // The instance's own read reports whatever is wrong.
    trouble: () => true,
  });
  return element;
}
