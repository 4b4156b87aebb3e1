import { carryOver } from './carry-over.js';
import type { Form } from './dialog.js';
import { h } from './dom.js';
import { choiceField, dataField, type Field, namesField } from './fields.js';
import { nameOf } from './instance.js';
import { instancePath } from './links.js';
import type { Offer, Shown } from './shapes.js';
import { writeAsShown } from './writes.js';

export interface Outgoing {
  readonly event: string;
  readonly data?: unknown;
  readonly to?: string;
}

/** It is refused if the instance is no longer as it was shown. */
export function sendEvent(instance: Shown, body: Outgoing): Promise<Response> {
  return writeAsShown(instance, 'POST', `/api${instancePath(instance)}/events`, { body });
}

/** Asks for nothing if the event would be accepted bare. */
export function eventForm(instance: Shown, offer: Offer): Form {
  const input = offer.refusal === undefined ? undefined : inputFor(offer);
  return {
    title: `Send ${offer.event} to ${nameOf(instance)}`,
    verb: 'Send',
    note: mustPick(offer) ? undefined : offer.refusal,
    fields: input && [input],
    submit: () => sendEvent(instance, input?.read() ?? { event: offer.event }),
  };
}

/** Any event or command, with data. */
export function anyEventForm(instance: Shown, offers: readonly Offer[]): Form {
  const inputs = new Map(offers.map((offer) => [offer.event, inputFor(offer)]));
  const event = namesField('Event', [...inputs.keys()]);
  const chosen = (): Field<Outgoing> => inputs.get(event.read() ?? '') as Field<Outgoing>;
  const element = h('div', {}, chosen().element);
  event.element.addEventListener('change', () => {
    carryOver(element, chosen().element);
    element.replaceChildren(chosen().element);
  });
  return {
    title: `Send to ${nameOf(instance)}`,
    verb: 'Send',
    fields: [event, { element }],
    submit: () => sendEvent(instance, chosen().read() as Outgoing),
  };
}

const mustPick = ({ refusal }: Offer): boolean => refusal?.includes('needs "to"') ?? false;

function inputFor(offer: Offer): Field<Outgoing> {
  const { event, targets, schema, secrets } = offer;
  const required = mustPick(offer);
  const choices = targets.map((target) => [target, target] as const);
  const to = choiceField('To', [[required ? '' : 'Let the machine pick', undefined], ...choices], {
    required,
  });
  const data = dataField(schema, secrets);
  return {
    element: h('div', { class: 'fields' }, targets.length > 1 && to.element, data.element),
    read: () => ({ event, to: to.read(), data: data.read() }),
  };
}
