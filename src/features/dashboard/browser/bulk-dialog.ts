import { groupBy } from '../../../base/group-by.js';
import { openDialog, SETTLING_MS } from '../../../kit/dashboard/dialog.js';
import { button, type Child, h, show } from '../../../kit/dashboard/dom.js';
import { messageOf } from '../../../kit/dashboard/http.js';
import { counted } from '../../../kit/dashboard/states.js';
import { type BulkAction, type BulkRun, keyFor, type Outcome, outcomesOf, type Target } from './bulk-run.js';

const MOST_GROUPS = 8;
const EXAMPLES = 3;

const takesEffect = ({ outcome }: Outcome): boolean => outcome !== 'refused' && outcome !== 'skipped';

/** Asks, makes a dry run, and then acts on exactly the instances that passed it. Resolves to whether it acted. */
export async function bulkDialog(
  machine: string,
  action: BulkAction,
  findTargets: () => Promise<Target[]>,
): Promise<boolean> {
  const { verb, warning, fields } = action;
  const inputs = h(
    'fieldset',
    { class: 'fields' },
    fields.map(({ element }) => element),
  );
  const report = h('div', { class: 'fields', role: 'status' });
  const fault = h('p', { class: 'notice bad', role: 'alert' });
  const buttons = h('div', { class: 'buttons' });
  let isBusy = false;
  let isStopped = false;
  let hasActed = false;
  let onSubmit: (() => Promise<void>) | undefined;

  function offer(leave: string, label?: string, next?: () => Promise<void>, kind = 'primary'): void {
    onSubmit = next;
    const close = button(leave, () => dialog.close(), { 'data-key': leave });
    show(buttons, close, label && h('button', { class: kind, 'data-key': label }, label));
    if (inputs.disabled) buttons.querySelector('button')?.focus();
  }

  /** Adds to `outcomes` until every target has one, or the user stops it. */
  async function work(run: BulkRun, targets: readonly Target[], outcomes: Outcome[]): Promise<void> {
    const progress = (): void =>
      show(
        report,
        h('progress', { value: outcomes.length, max: targets.length, 'aria-label': 'Progress' }),
        `${run.key ? 'Done' : 'Checked'}: ${counted(outcomes.length)} of ${counted(targets.length)}`,
      );
    progress();
    for await (const some of outcomesOf(run, targets.slice(outcomes.length))) {
      outcomes.push(...some);
      progress();
      if (isStopped || !dialog.isConnected) break;
    }
  }

  async function whileBusy(task: () => Promise<void>): Promise<void> {
    [isBusy, isStopped, inputs.disabled, onSubmit] = [true, false, true, undefined];
    show(fault);
    show(
      buttons,
      button(
        'Stop',
        () => {
          isStopped = true;
        },
        { 'data-key': 'stop' },
      ),
    );
    await task().catch((error: unknown) => show(fault, messageOf(error)));
    isBusy = false;
  }

  async function check(): Promise<void> {
    const outcomes: Outcome[] = [];
    let run: BulkRun | undefined;
    await whileBusy(async () => {
      const asked = { machine, action, ...action.read() };
      await Promise.all([
        work(asked, await findTargets(), outcomes),
        new Promise((resolve) => setTimeout(resolve, SETTLING_MS)),
      ]);
      if (!isStopped) run = asked;
    });
    if (run) return confirm(run, outcomes);
    inputs.disabled = false;
    show(report);
    offer('Cancel', 'Check', check);
  }

  function confirm(run: BulkRun, tried: readonly Outcome[]): void {
    const targets = tried.filter(takesEffect);
    const { key, isResumed, begin, finish } = keyFor(run);
    const outcomes: Outcome[] = [];
    async function act(): Promise<void> {
      hasActed = true;
      begin();
      await whileBusy(() => work({ ...run, key }, targets, outcomes));
      const left = targets.length - outcomes.length;
      show(
        report,
        h('p', {}, `Done for ${counted(outcomes.filter(takesEffect).length)} of ${counted(targets.length)}.`),
        summary(action, outcomes),
      );
      if (left === 0) finish();
      offer('Close', left > 0 ? `Go on with ${counted(left)}` : undefined, left > 0 ? act : undefined);
    }
    show(
      report,
      h(
        'p',
        {},
        `Nothing is changed yet. It would take effect for ${counted(targets.length)} of ${counted(tried.length)}.`,
      ),
      summary(action, tried),
      isResumed &&
        h(
          'p',
          { class: 'notice wait' },
          'An earlier run of this event did not finish. Those that it reached are not sent it again.',
        ),
      targets.length > 0 && warning && h('p', { class: 'notice wait' }, warning),
    );
    if (targets.length === 0) offer('Close');
    else offer('Cancel', `${verb} ${counted(targets.length)}`, act, warning ? 'danger solid' : 'primary');
  }

  function onsubmit(event: Event): void {
    event.preventDefault();
    void onSubmit?.();
  }

  const { dialog, closed } = openDialog(
    `${verb}: instances of ${machine}`,
    h('form', { onsubmit }, inputs, report, fault, buttons),
    () => isBusy,
  );
  if (fields.length === 0) void check();
  else offer('Cancel', 'Check', check);
  await closed;
  return hasActed;
}

/** A line for each kind of outcome, with a few of its instances. */
function summary({ path }: BulkAction, outcomes: readonly Outcome[]): Child {
  const groups = groupBy(outcomes, ({ outcome, state, code, isRepeat, problem }) =>
    JSON.stringify([outcome, state, code, isRepeat, Boolean(problem)]),
  );
  const lines = [...groups.values()]
    .sort((a, b) => b.length - a.length)
    .map((group) => {
      const [{ outcome, state, detail, isRepeat, problem }] = group as [Outcome];
      const descendants = group.reduce((sum, each) => sum + (each.descendants ?? 0), 0);
      const what =
        outcome === 'accepted'
          ? `${path === 'events' ? 'to' : 'in'} ${state}`
          : `${outcome}${detail ? `: ${detail}` : ''}`;
      const ids = group.slice(0, EXAMPLES).map(({ id }) => id);
      return h(
        'li',
        { class: outcome === 'refused' || problem ? 'error' : '' },
        h('b', {}, counted(group.length)),
        ` ${what}${descendants > 0 ? `, with ${counted(descendants)} descendants` : ''} `,
        isRepeat && 'by the earlier run ',
        problem && `with a problem that is erased too, such as: ${problem} `,
        h('small', {}, `(${ids.join(', ')}${group.length > EXAMPLES ? ', …' : ''})`),
      );
    });
  return h(
    'ul',
    { class: 'outcomes' },
    lines.slice(0, MOST_GROUPS),
    lines.length > MOST_GROUPS && h('li', {}, `and ${lines.length - MOST_GROUPS} more kinds`),
  );
}
