import type { Form } from '../../../kit/dashboard/dialog.js';
import { type Child, h } from '../../../kit/dashboard/dom.js';
import { textField } from '../../../kit/dashboard/fields.js';
import { queryString, request } from '../../../kit/dashboard/http.js';
import { machinePath } from '../../../kit/dashboard/links.js';
import type { Action } from '../../../kit/dashboard/profile.js';
import type { MachineSummary } from '../../../kit/dashboard/shapes.js';
import { moment } from '../../../kit/dashboard/time.js';

export function pauseNotice({ paused }: MachineSummary): Child {
  return (
    paused &&
    h(
      'p',
      { class: 'notice wait' },
      `${paused.by} paused its hooks at `,
      moment(paused.since),
      paused.reason ? `: ${paused.reason}` : '.',
    )
  );
}

export function pauseOrResume({ name, paused }: MachineSummary): Action {
  return paused
    ? { label: 'Resume hooks', form: resuming(name) }
    : { label: 'Pause hooks', form: pausing(name) };
}

function pausing(name: string): Form {
  const reason = textField('Reason', { hint: 'Optional. Other operators see it.' });
  return {
    title: `Pause the hooks of ${name}?`,
    warning:
      'No new call is made until they are resumed. Events and timers go on, so a state that waits for its hook can time out.',
    verb: 'Pause',
    fields: [reason],
    submit: () => request('POST', `/api${machinePath(name)}/pause`, { body: { reason: reason.read() } }),
  };
}

function resuming(name: string): Form {
  return {
    title: `Resume the hooks of ${name}?`,
    note: 'Every call that was put off is made now.',
    verb: 'Resume',
    async submit(): Promise<undefined> {
      let cursor: string | undefined;
      do {
        const page = await (
          await request('POST', `/api${machinePath(name)}/resume${queryString({ cursor })}`)
        ).json();
        cursor = page.cursor ?? undefined;
      } while (cursor);
    },
  };
}
