import { button, h, show } from './dom.js';
import type { Field } from './fields.js';
import { messageOf } from './http.js';

export interface Form {
  readonly title: string;
  /** The label of the button that submits it. */
  readonly verb: string;
  /** What cannot be undone. The focus then starts on Cancel. */
  readonly warning?: string;
  readonly note?: string;
  readonly fields?: readonly Pick<Field, 'element'>[];
  /** A thrown error is shown in the form, which stays open. */
  submit(): Promise<Response | undefined>;
}

export function needsDialog({ warning, note, fields = [] }: Form): boolean {
  return Boolean(warning || note) || fields.length > 0;
}

/** Resolves to the service's answer, or to undefined if the user cancels. */
export function ask({
  title,
  verb,
  warning,
  note,
  fields = [],
  submit,
}: Form): Promise<Response | undefined> {
  const fault = h('p', { class: 'notice bad', role: 'alert' });
  const confirm = h('button', { class: warning ? 'danger solid' : 'primary' }, verb);
  let submission: Promise<Response | undefined> | undefined;

  function onsubmit(event: Event): void {
    event.preventDefault();
    show(fault);
    confirm.setAttribute('aria-disabled', 'true');
    submission ??= Promise.resolve()
      .then(submit)
      .then(
        (response) => {
          dialog.close();
          return response;
        },
        (error: unknown) => {
          show(fault, messageOf(error));
          confirm.removeAttribute('aria-disabled');
          submission = undefined;
          return undefined;
        },
      );
  }

  const cancel = button('Cancel', () => dialog.close(), {
    autofocus: Boolean(warning) && fields.length === 0,
  });
  const dialog = h(
    'dialog',
    { 'aria-labelledby': 'dialog-title' },
    h(
      'form',
      { onsubmit },
      h('h2', { id: 'dialog-title' }, title),
      warning && h('p', { class: 'notice wait' }, warning),
      note && h('p', { class: 'muted' }, note),
      fields.map(({ element }) => element),
      fault,
      h('div', { class: 'buttons' }, cancel, confirm),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener('close', () => {
      dialog.remove();
      resolve(submission);
    }),
  );
}
