import type { Form } from './dialog.js';
import { h } from './dom.js';
import { choiceField, dataField, type Field, namesField } from './fields.js';
import { request } from './http.js';
import { nameOf } from './instance.js';
import { instancePath } from './links.js';
import type { Offer, Shown } from './shapes.js';

export interface Outgoing {
  readonly event: string;
  readonly data?: unknown;
  readonly to?: string;
}

/** An instance at rest refuses the event if it has changed since the user looked. One at work changes all the time. */
export function sendEvent(instance: Shown, body: Outgoing, ifUnchanged = false): Promise<Response> {
  const headers = ifUnchanged && !instance.hook ? { 'If-Match': `"${instance.version}"` } : undefined;
  return request('POST', `/api${instancePath(instance)}/events`, { body, headers });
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
  event.element.addEventListener('change', () => element.replaceChildren(chosen().element));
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
