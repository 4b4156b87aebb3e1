import { button, h, show } from './dom.js';
import type { Field } from './fields.js';
import { messageOf } from './http.js';
import { ChangedError } from './writes.js';

export interface Form {
  readonly title: string;
  /** The label of the button that submits it. */
  readonly verb: string;
  /** Of an event's form: the label of the button that opens it, if that is not the event's name. */
  readonly label?: string;
  /** What cannot be undone. The focus then starts on Cancel, unless there is something to type. */
  readonly warning?: string;
  readonly note?: string;
  readonly fields?: readonly Pick<Field, 'element'>[];
  /** A thrown error is shown in the form, which stays open. */
  submit(): Promise<Response | undefined>;
}

/** Long enough that a double click, or a click that was on its way, misses what has just appeared. */
export const SETTLING_MS = 600;

export function needsDialog({ warning, note, fields = [] }: Form): boolean {
  return Boolean(warning || note) || fields.length > 0;
}

/** Resolves to the service's answer, or to undefined if the user cancels. A request on its way cannot be cancelled. */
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
  const hasInput = fields.some(({ element }) =>
    element.querySelector('input:not([type=checkbox]), select, textarea'),
  );
  const cancel = button('Cancel', () => isSending || dialog.close(), {
    autofocus: Boolean(warning) && !hasInput,
  });
  let isSending = false;
  let answer: Response | undefined;

  function setSending(sending: boolean): void {
    isSending = sending;
    for (const control of [cancel, confirm]) control.setAttribute('aria-disabled', String(sending));
  }

  async function onsubmit(event: Event): Promise<void> {
    event.preventDefault();
    if (isSending) return;
    show(fault);
    setSending(true);
    try {
      answer = await submit();
      setSending(false);
      dialog.close();
    } catch (error) {
      show(fault, messageOf(error));
      if (error instanceof ChangedError) await offerWayOn(error);
      setSending(false);
    }
  }

  async function offerWayOn({ acknowledge }: ChangedError): Promise<void> {
    acknowledge?.();
    confirm.hidden = confirm.disabled = !acknowledge;
    show(confirm, `${verb} anyway`);
    show(cancel, 'Close and look');
    cancel.focus();
    await new Promise((resolve) => setTimeout(resolve, SETTLING_MS));
  }

  const form = h(
    'form',
    { onsubmit },
    warning && h('p', { class: 'notice wait' }, warning),
    note && h('p', { class: 'muted' }, note),
    fields.map(({ element }) => element),
    fault,
    h('div', { class: 'buttons' }, cancel, confirm),
  );
  const { dialog, closed } = openDialog(title, form, () => isSending);
  return closed.then(() => answer);
}

/** The user cannot close it while it `isBusy`. */
export function openDialog(
  title: string,
  content: HTMLElement,
  isBusy: () => boolean,
): { dialog: HTMLDialogElement; closed: Promise<void> } {
  const dialog = h(
    'dialog',
    { 'aria-labelledby': 'dialog-title' },
    h('h2', { id: 'dialog-title' }, title),
    content,
  );
  // The second click of the double click that opened it must not confirm it.
  dialog.addEventListener(
    'click',
    (event) => {
      if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
  document.body.append(dialog);
  dialog.showModal();
  const closed = new Promise<void>((resolve) =>
    dialog.addEventListener('close', () => {
      // A browser lets a page refuse only the first Esc.
      if (isBusy() && dialog.isConnected) return dialog.showModal();
      dialog.remove();
      resolve();
    }),
  );
  return { dialog, closed };
}
