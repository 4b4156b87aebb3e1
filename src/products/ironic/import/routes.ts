import type { Hono } from 'hono';
import { z } from 'zod';
import type { Services } from '../../../kit/index.js';
import { type ApiEnv, callerOf, readBody, readJson, readQuery } from '../../../kit/index.js';
import { answer } from '../api/answers.js';
import { chassisKind } from '../api/records/chassis.js';
import { deployTemplateKind } from '../api/records/deploy-templates.js';
import type { RecordKind } from '../api/records/kind.js';
import { flag, object } from '../api/values.js';
import { importNode } from './node.js';
import type { Outcome } from './outcome.js';
import { prepareRecord } from './records.js';

const query = z.strictObject({ dry_run: flag.default(false) });

/** Ours, not Ironic's. Each creates what is missing and changes nothing that is there. */
export function addImportRoutes(app: Hono<ApiEnv>, services: Services): void {
  app.post('/v1/import/nodes', async (c) =>
    answer(c, 200, await importNode(c, services, readJson(c), readQuery(c, query).dry_run)),
  );
  for (const kind of [chassisKind, deployTemplateKind] as RecordKind[]) {
    app.post(`/v1/import/${kind.path}`, async (c) => {
      const fields = readBody(c, object);
      const record = await prepareRecord(services, kind, fields, kind.unique ? null : fields);
      if (!record.exists && !readQuery(c, query).dry_run) await record.create(callerOf(c));
      return answer(c, 200, {
        outcome: record.exists ? 'unchanged' : 'created',
        uuid: record.id,
      } satisfies Outcome);
    });
  }
}
