import { ask, type Form, needsDialog } from '../../../kit/dashboard/dialog.js';
import { button, h, show } from '../../../kit/dashboard/dom.js';
import { anyEventForm, eventForm } from '../../../kit/dashboard/event-forms.js';
import { messageOf } from '../../../kit/dashboard/http.js';
import type { Detail, MachineSummary } from '../../../kit/dashboard/shapes.js';
import { profileOf } from './profiles.js';

export interface Controls {
  readonly element: HTMLElement;
  update(detail: Detail, machine: MachineSummary | undefined): void;
}

/** An operator's buttons for one instance. */
export function controls(refresh: () => Promise<void>): Controls {
  const rows = h('div', { class: 'controls', role: 'group', 'aria-label': 'Actions' });
  const fault = h('p', { class: 'notice bad', role: 'alert' });
  const status = h('p', { class: 'muted', role: 'status' });
  let sending = false;
  let redraw = (): void => {};

  async function run(form: Form): Promise<void> {
    if (sending) return;
    sending = true;
    rows.setAttribute('aria-disabled', 'true');
    show(fault);
    show(status);
    try {
      const response = await (needsDialog(form) ? ask(form) : form.submit());
      if (response?.status === 202)
        show(status, 'The request is waiting its turn, and will show here once it is handled.');
    } catch (error) {
      show(fault, messageOf(error));
    }
    await refresh();
    // What was typed into a cancelled form must not come back looking like the instance's own values.
    redraw();
    sending = false;
    rows.removeAttribute('aria-disabled');
    // The button that had the focus goes with the state that it belonged to.
    if (document.activeElement === document.body) rows.querySelector('button')?.focus();
  }

  function control(label: string, form: Form, kind: string, title?: string): HTMLElement {
    const text = needsDialog(form) ? `${label}…` : label;
    return button(text, () => run(form), { 'data-key': label, class: form.warning ? 'danger' : kind, title });
  }

  function draw({ instance, offers }: Detail, machine: MachineSummary | undefined): void {
    const profile = profileOf(instance.machine);
    const events = offers
      .filter(({ targets }) => targets.length > 0)
      .map((offer) => {
        const plain = eventForm(instance, offer);
        const form = profile.eventForm ? profile.eventForm(instance, offer, plain) : plain;
        return form && control(offer.event, form, 'primary', `Leads to ${offer.targets.join(' or ')}`);
      });
    const others = profile.actions(instance, machine).map(({ label, form }) => control(label, form, ''));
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
      redraw();
    },
  };
}
