import { z } from 'zod';
import type { Connection } from './connection.js';
import { BmcError } from './errors.js';
import { link, list, text } from './fields.js';
import { hideUrlSecrets } from './reply.js';
import { lastSegment, type Resource } from './resources.js';
import { readSystem } from './system.js';

// The BMC's own event subscriptions. It posts the events straight to their destination.

const eventService = z.object({ Subscriptions: link });

const destination = z.object({
  Id: text,
  Destination: text,
  Context: text,
  Protocol: text,
  EventTypes: list(z.string()),
});
type Destination = Resource<z.output<typeof destination>>;

export interface WantedSubscription {
  readonly Destination: string;
  readonly Context: string;
  readonly Protocol: string;
  readonly EventTypes?: readonly string[];
  readonly HttpHeaders?: readonly Readonly<Record<string, string>>[];
}

export interface EventSubscription {
  readonly '@odata.id': string;
  readonly Id: string;
  readonly Destination: string;
  readonly Context: string;
  readonly Protocol: string;
  readonly EventTypes: readonly string[];
}

async function collectionOf(bmc: Connection): Promise<string> {
  await readSystem(bmc);
  const path = (await bmc.find((await bmc.root()).EventService, eventService))?.body.Subscriptions;
  if (path) return path;
  throw new BmcError('unsupported', 'The BMC offers no event subscriptions');
}

function shown({ path, body }: Destination): EventSubscription {
  const { Id = lastSegment(path), Destination = '', Context = '', Protocol = '', EventTypes } = body;
  return { '@odata.id': path, Id, Destination: hideUrlSecrets(Destination), Context, Protocol, EventTypes };
}

export async function listSubscriptions(bmc: Connection): Promise<EventSubscription[]> {
  return (await bmc.readMembers(await collectionOf(bmc), destination)).map(shown);
}

/** It takes the place of any with the same destination and context, so a repeat doubles no event. */
export async function subscribe(bmc: Connection, wanted: WantedSubscription): Promise<EventSubscription> {
  for (const value of wanted.HttpHeaders?.flatMap(Object.values) ?? []) bmc.mask(value);
  const path = await collectionOf(bmc);
  const findAlike = async (): Promise<Destination[]> =>
    (await bmc.readMembers(path, destination)).filter(
      ({ body }) => body.Destination === wanted.Destination && (body.Context ?? '') === wanted.Context,
    );
  // First, since some BMCs refuse a second subscription for one destination.
  for (const old of await findAlike()) await unsubscribe(bmc, old.path);

  let reply = await bmc.post(path, { EventTypes: ['Alert'], ...wanted }).catch((error: unknown) => {
    if (!(error instanceof BmcError) || !error.transient) throw error;
    throw new BmcError(
      error.kind,
      `${error.message}. The subscription may have been made, and it is safe to ask again`,
    );
  });
  // Newer BMCs have dropped event types.
  if (reply.status === 400 && !wanted.EventTypes && reply.mentions('EventTypes'))
    reply = await bmc.post(path, wanted);
  if (!reply.ok) throw reply.toError('to create the subscription');
  const made = (await bmc.find(reply.headers.location, destination)) ?? (await findAlike())[0];
  if (!made) throw new BmcError('protocol', 'The BMC accepted the subscription, and does not list it');
  return shown(made);
}

export async function unsubscribe(bmc: Connection, path: string): Promise<void> {
  const reply = await bmc.delete(path);
  if (!reply.ok && reply.status !== 404) throw reply.toError('to delete the subscription');
}
