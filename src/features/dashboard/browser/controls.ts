import { ask, type Form, needsDialog, SETTLING_MS } from '../../../kit/dashboard/dialog.js';
import { button, h, show } from '../../../kit/dashboard/dom.js';
import { anyEventForm, eventForm } from '../../../kit/dashboard/event-forms.js';
import { isOutage, messageOf } from '../../../kit/dashboard/http.js';
import type { Detail, MachineSummary, Shown } from '../../../kit/dashboard/shapes.js';
import { ChangedError } from '../../../kit/dashboard/writes.js';
import { profileOf } from './profiles.js';
import { repairs } from './repairs.js';

export interface Controls {
  readonly element: HTMLElement;
  update(detail: Detail, machine: MachineSummary | undefined): void;
  /** Takes back the notice of an outage. */
  serviceAnswers(): void;
}

/** The buttons for one instance. */
export function controls(refresh: () => Promise<void>): Controls {
  const rows = h('div', { class: 'controls', role: 'group', 'aria-label': 'Actions' });
  const fault = h('p', { class: 'notice bad', role: 'alert' });
  const status = h('p', { class: 'muted', role: 'status' });
  let sending = false;
  let settling: number | undefined;
  let situation: string | undefined;
  /** The label of a write that met an outage. */
  let inDoubt: string | undefined;
  let redraw = (): void => {};

  const showLock = (): void => {
    if (sending || settling !== undefined) rows.setAttribute('aria-disabled', 'true');
    else rows.removeAttribute('aria-disabled');
  };

  /** A click that was meant for the buttons as they were must not land on the new ones. One at work changes all the time. */
  function settle({ createdAt, enteredAt, version, hook }: Shown): void {
    const [before, now] = [situation, `${createdAt} ${enteredAt} ${hook ? '' : version}`];
    situation = now;
    if (before === undefined || before === now) return;
    clearTimeout(settling);
    settling = setTimeout(() => {
      settling = undefined;
      showLock();
    }, SETTLING_MS);
    showLock();
  }

  async function run(label: string, form: Form, click: Event): Promise<void> {
    if (sending || settling !== undefined || (click as MouseEvent).detail > 1) return;
    sending = true;
    inDoubt = undefined;
    showLock();
    show(fault);
    show(status);
    try {
      const response = await (needsDialog(form) ? ask(form) : form.submit());
      if (response?.status === 202)
        show(status, 'The request is waiting its turn, and will show here once it is handled.');
    } catch (error) {
      show(
        fault,
        messageOf(error),
        error instanceof ChangedError && '\nThe buttons are now for it as it is.',
      );
      if (isOutage(error)) inDoubt = label;
    }
    await refresh();
    // What was typed into a cancelled form must not come back looking like the instance's own values.
    redraw();
    sending = false;
    showLock();
    // The button that had the focus goes with the state that it belonged to.
    if (document.activeElement === document.body) rows.querySelector('button')?.focus();
  }

  function control(label: string, form: Form, kind: string, title?: string): HTMLElement {
    const text = needsDialog(form) ? `${label}…` : label;
    return button(text, (click) => run(label, form, click), {
      'data-key': label,
      class: form.warning ? 'danger' : kind,
      title,
    });
  }

  function draw({ instance, offers }: Detail, machine: MachineSummary | undefined): void {
    const profile = profileOf(instance.machine);
    const events = offers
      .filter(({ targets }) => targets.length > 0)
      .map((offer) => {
        const plain = eventForm(instance, offer);
        const form = profile.eventForm ? profile.eventForm(instance, offer, plain) : plain;
        return (
          form &&
          control(form.label ?? offer.event, form, 'primary', `Leads to ${offer.targets.join(' or ')}`)
        );
      });
    const actions = machine?.may.operate
      ? [...repairs(instance, machine), ...profile.actions(instance, machine)]
      : [];
    const others = actions.map(({ label, form }) => control(label, form, ''));
    // A profile's own forms carry its warnings, which this one would go round.
    if (offers.length > 0 && !profile.eventForm)
      others.unshift(control('Send with data', anyEventForm(instance, offers), ''));
    show(
      rows,
      h('div', { role: 'group', 'aria-label': 'Events' }, events),
      h('div', { role: 'group', 'aria-label': 'Other actions' }, others),
    );
  }

  return {
    element: h('div', {}, rows, fault, status),
    update(detail, machine): void {
      redraw = (): void => draw(detail, machine);
      settle(detail.instance);
      redraw();
    },
    serviceAnswers(): void {
      if (inDoubt === undefined || sending) return;
      show(fault);
      show(status, `The service answers again. The timeline shows whether "${inDoubt}" arrived.`);
      inDoubt = undefined;
    },
  };
}
