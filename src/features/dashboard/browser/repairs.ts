import { type Child, h } from '../../../kit/dashboard/dom.js';
import { checkField, choiceField, textField } from '../../../kit/dashboard/fields.js';
import { nameOf } from '../../../kit/dashboard/instance.js';
import { instancePath } from '../../../kit/dashboard/links.js';
import type { Action } from '../../../kit/dashboard/profile.js';
import type { MachineSummary, Shown } from '../../../kit/dashboard/shapes.js';
import { clock } from '../../../kit/dashboard/time.js';
import { writeAsShown } from '../../../kit/dashboard/writes.js';

/** The machine itself ends these, and has no work to try again. */
const NOT_WORK = ['reported', 'present'];

export function problemNotice({ problem }: Shown): Child {
  if (!problem) return undefined;
  const { kind, cause, since, nextTry, attemptsLeft, others } = problem;
  const left = attemptsLeft === null ? ', with no limit' : attemptsLeft ? `, ${attemptsLeft} left` : '';
  return h(
    'div',
    { class: 'notice bad problem' },
    h('p', {}, h('b', {}, 'Problem: '), cause),
    h(
      'small',
      {},
      ['For ', clock('since', since), '. '],
      nextTry
        ? ['Next try in ', clock('until', nextTry), `${left}.`]
        : !NOT_WORK.includes(kind) && 'It waits for you.',
      others > 0 && ` ${others} more behind it.`,
    ),
  );
}

/** What an operator can do about an instance, whatever its machine allows. */
export function repairs(instance: Shown, machine: MachineSummary): Action[] {
  const { problem } = instance;
  const post = (verb: string, body?: object): Promise<Response> =>
    writeAsShown(instance, 'POST', `/api${instancePath(instance)}/${verb}`, { body });
  const states = machine.states.map(({ name }) => [name, name] as const);
  const to = choiceField('State', [['', undefined], ...states], { required: true });
  const reason = textField('Reason', { required: true, hint: 'It goes in the history.' });
  const runHooks = checkField('Run hooks and start children, which may repeat a charge');
  const isWork = problem !== null && !NOT_WORK.includes(problem.kind);
  return [
    isWork && { label: 'Retry', form: { title: 'Retry', verb: 'Retry', submit: () => post('retry') } },
    isWork &&
      problem.kind !== 'parked' &&
      !problem.attemptsLeft && {
        label: 'Dismiss',
        form: {
          title: `Give up this work of ${nameOf(instance)}?`,
          warning: 'It is never tried again.',
          note: problem.cause,
          verb: 'Dismiss',
          submit: () => post('dismiss'),
        },
      },
    !machine.managedBy && {
      label: 'Move',
      form: {
        title: `Move ${nameOf(instance)}`,
        warning: "No guard is asked. The work of its present state ends, and the new state's timers start.",
        verb: 'Move',
        fields: [to, reason, runHooks],
        submit: () => post('move', { to: to.read(), reason: reason.read(), runHooks: runHooks.read() }),
      },
    },
  ].filter((action) => action !== false);
}
