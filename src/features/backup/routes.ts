import { z } from 'zod';
import { Problem } from '../../base/problem.js';
import { callerOf } from '../../kit/http/context.js';
import { readText } from '../../kit/http/input.js';
import { type Route, route } from '../../kit/http/route.js';
import { describeHold } from '../../runtime/holds.js';
import { allPauses } from '../../runtime/pauses.js';
import { exportPage } from './export.js';
import { endHold, startWaking, wakeHeld } from './release.js';
import { beginRestore, finishRestore, parseItem, restoreItems } from './restore.js';
import { readRestore } from './restore-record.js';
import {
  exportBody,
  finishBody,
  itemsQuery,
  manifestSchema,
  releaseBody,
  restoreProgressSchema,
  statusSchema,
  wakingSchema,
} from './schemas.js';

const tag = 'Backup';

export const backupRoutes: readonly Route[] = [
  route({
    id: 'getBackupStatus',
    method: 'GET',
    path: '/api/backup',
    tag,
    summary: 'Whether the service is held, and which machines a restore has left paused',
    answers: { 200: statusSchema },
    async handle({ services: { holds, store } }) {
      const hold = await holds.current();
      const pausedByRestore = [...(await allPauses(store))].flatMap(([name, pause]) =>
        pause.isFromRestore ? name : [],
      );
      const shown = hold
        ? { reason: hold.reason, since: new Date(hold.since).toISOString(), by: hold.by }
        : null;
      return { status: 200, body: { hold: shown, pausedByRestore } };
    },
  }),

  route({
    id: 'exportPage',
    method: 'POST',
    path: '/api/backup/export',
    tag,
    summary: 'The next page of an export. Unless it is live, the service is held until it is released',
    body: exportBody,
    answers: { 200: ['application/json'] },
    // Any other answer would have its sealed secrets masked.
    handle: async ({ c, services, body }) =>
      Response.json(await exportPage(services, body(), callerOf(c).by)),
  }),

  route({
    id: 'releaseHold',
    method: 'POST',
    path: '/api/backup/release',
    tag,
    summary: 'End the hold of an export or a move',
    body: releaseBody,
    answers: { 200: wakingSchema },
    async handle({ services, body }) {
      const { exportId, isCopyStopped, cursor } = body();
      if (cursor) return { status: 200, body: await wakeHeld(services, cursor) };
      const hasRestoreBegun = (await readRestore(services.store)) !== undefined;
      const ended = await endHold(services, (hold) => {
        if (exportId) return hold.exportId === exportId && hold.reason !== 'restore';
        if (hold.reason === 'restore' && hasRestoreBegun)
          throw new Problem(
            409,
            'held',
            `${describeHold(hold)} Run it again, or start over with new, empty data.`,
          );
        if (hold.reason === 'move' && !isCopyStopped) throw new Problem(409, 'held', describeHold(hold));
        return true;
      });
      return { status: 200, body: ended ? startWaking(ended.since) : { wasHeld: false, cursor: null } };
    },
  }),

  route({
    id: 'beginRestore',
    method: 'POST',
    path: '/api/backup/restore',
    tag,
    summary: 'Hold an empty service for a restore, or learn how far that has come',
    body: manifestSchema,
    answers: { 200: restoreProgressSchema },
    handle: async ({ c, services, body }) => ({
      status: 200,
      body: await beginRestore(services, body(), callerOf(c).by),
    }),
  }),

  route({
    id: 'restoreItems',
    method: 'POST',
    path: '/api/backup/restore/items',
    tag,
    summary: 'Restore the next items, one to a line',
    query: itemsQuery,
    body: z.string(),
    bodyTypes: ['application/x-ndjson'],
    answers: { 200: restoreProgressSchema },
    async handle({ c, services, query }) {
      const { exportId, position } = query();
      const items = readText(c)
        .split('\n')
        .filter((line) => line.trim() !== '')
        .map(parseItem);
      return { status: 200, body: await restoreItems(services, exportId, position, items) };
    },
  }),

  route({
    id: 'finishRestore',
    method: 'POST',
    path: '/api/backup/restore/finish',
    tag,
    summary: 'End the hold of a restore, and leave all hooks paused',
    body: finishBody,
    answers: { 200: wakingSchema },
    async handle({ c, services, body }) {
      const { exportId, total, cursor } = body();
      return {
        status: 200,
        body: await (cursor
          ? wakeHeld(services, cursor)
          : finishRestore(services, exportId, total, callerOf(c).by)),
      };
    },
  }),
];
