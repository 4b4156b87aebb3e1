import type { Hono } from 'hono';
import { z } from 'zod';
import type { ApiEnv, HistoryRow, Services } from '../../../../kit/index.js';
import { digest, quote, readQuery } from '../../../../kit/index.js';
import { nodesIn } from '../../node/instances.js';
import { answer, notFound } from '../answers.js';
import { CONDUCTOR } from '../conductors.js';
import { nextLink, pageLimit } from '../listing.js';
import { flag, type Json, uuid } from '../values.js';
import { timestamp, type Viewer, viewerOf } from '../views.js';
import { type Node, nodeInPath } from './lookup.js';

const SUMMARY_LENGTH = 255;
const VERSION_DIGITS = 12;

const historyQuery = z.strictObject({ detail: flag.optional(), marker: uuid.optional(), limit: pageLimit });

/** The instance's own history, which holds every change and not only the errors. */
export function addHistoryRoutes(app: Hono<ApiEnv>, services: Services): void {
  app.get('/v1/nodes/:node/history', async (c) => {
    const { detail, marker, limit } = readQuery(c, historyQuery);
    const node = await nodeInPath(c, services);
    const viewer = viewerOf(c, services);
    const afterVersion = marker === undefined ? undefined : versionIn(node, marker);
    const rows = await nodesIn(services).history(node, { afterVersion, limit });
    const last = rows.length === limit ? rows.at(-1) : undefined;
    return answer(c, 200, {
      history: rows.map((row) => (detail ? detailed : summary)(viewer, node, row)),
      next: last && nextLink(c, viewer, { limit, marker: eventUuid(node, last.version) }),
    });
  });

  app.get('/v1/nodes/:node/history/:event', async (c) => {
    const node = await nodeInPath(c, services);
    const version = versionIn(node, c.req.param('event'));
    const [row] = await nodesIn(services).history(node, { afterVersion: Math.max(version - 1, 0), limit: 1 });
    if (row?.version !== version) throw noSuchEvent(node, c.req.param('event'));
    return answer(c, 200, detailed(viewerOf(c, services), node, row));
  });
}

/** The last part of an event's UUID is its row's version, so a row is found without an index. */
function eventUuid({ id, incarnation }: Node, version: number): string {
  const head = digest(`${id}/${incarnation}`).replace(/^(.{8})(.{4})(.{3})(.{3}).*/, '$1-$2-8$3-8$4');
  return `${head}-${version.toString(16).padStart(VERSION_DIGITS, '0')}`;
}

function versionIn(node: Node, event: string): number {
  const version = Number.parseInt(event.slice(-VERSION_DIGITS), 16);
  if (!(version >= 0) || eventUuid(node, version) !== event.toLowerCase()) throw noSuchEvent(node, event);
  return version;
}

function noSuchEvent({ id }: Node, event: string): Error {
  return notFound(`The history of node ${id} has no event ${quote(event)}.`);
}

function describe({ event, from, to, note, error }: HistoryRow): string {
  const move = from === to ? event : `${event}: ${from === null ? '' : `${from} -> `}${to}`;
  return error ?? (note === undefined ? move : `${move}. ${note}`);
}

function summary({ base }: Viewer, node: Node, row: HistoryRow): Json {
  const id = eventUuid(node, row.version);
  const event = describe(row);
  return {
    uuid: id,
    created_at: timestamp(row.at),
    severity: row.error === undefined ? 'INFO' : 'ERROR',
    event: event.length > SUMMARY_LENGTH ? `${event.slice(0, SUMMARY_LENGTH - 3)}...` : event,
    links: [{ href: `${base}/v1/nodes/${node.id}/history/${id}`, rel: 'self' }],
  };
}

function detailed(viewer: Viewer, node: Node, row: HistoryRow): Json {
  return {
    ...summary(viewer, node, row),
    event: describe(row),
    event_type: row.from ?? row.to,
    conductor: CONDUCTOR,
    user: row.by,
  };
}
