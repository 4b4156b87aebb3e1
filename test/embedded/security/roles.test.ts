import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { assemble } from '../../../src/app/application.js';
import { listFeatures } from '../../../src/app/features.js';
import { MemoryStore } from '../../simulation/memory-store.js';
import { type Service, startService } from '../../support/service.js';

const ROLES = ['reader', 'sender', 'worker', 'operator'] as const;
type Role = (typeof ROLES)[number];

/** Every path names the machine `absent`. */
const SCOPES = [undefined, 'absent', 'other', 'ironic-node', 'yarn-rm-app', 'yarn-rm-node'];
const HOLDERS = ROLES.flatMap((role) =>
  SCOPES.map((scope) => ({ role, scope, grant: scope ? `${role}/${scope}` : role })),
);

const ANYONE = 'anyone';
const READERS = ['reader', 'sender', 'operator'] as const;
const SENDERS = ['sender', 'operator'] as const;
const WORKERS = ['worker', 'operator'] as const;
const OPERATORS = ['operator'] as const;

interface Row {
  read?: readonly Role[] | typeof ANYONE;
  write?: readonly Role[] | typeof ANYONE;
  /** The one scope that is let in, or `*` for any. Without it, no limited credential is. */
  scope?: string;
}

const USUAL: Row = { read: READERS, write: OPERATORS };
const scoped = (scope: string, rows: Record<string, Row>) =>
  Object.fromEntries(Object.entries(rows).map(([path, row]) => [path, { ...row, scope }]));

/** Who may call what. `/**` takes in the path itself and all below it. The first row that matches counts. */
const TABLE: Record<string, Row> = {
  '/health': { read: ANYONE },
  '/': { read: ANYONE },
  '/dashboard': { read: ANYONE },
  '/dashboard/assets/:name': { read: ANYONE },
  '/api/subscriptions/**': USUAL,
  '/api/backup/**': USUAL,
  '/api/maintenance/**': { write: OPERATORS },

  ...scoped('*', {
    '/metrics': { read: READERS },
    '/dashboard/api/session': { read: READERS },
    '/dashboard/api/machines': { read: READERS },
    '/api/openapi.json': { read: READERS },
    '/api/machines': { read: READERS },
    '/api/feed': { read: READERS },
  }),

  ...scoped('absent', {
    '/dashboard/api/machines/:machine/**': { read: READERS },
    '/api/machines/:machine/instances': { read: READERS, write: SENDERS },
    '/api/machines/:machine/instances/:id/events': { write: SENDERS },
    '/api/machines/:machine/events': { write: SENDERS },
    '/api/machines/:machine/**': USUAL,
  }),

  ...scoped('ironic-node', {
    '/v1': { read: ANYONE },
    '/v1/lookup': { read: ANYONE },
    '/v1/heartbeat/:node': { write: ANYONE },
    '/v1/continue_inspection': { write: ANYONE },
    '/v1/runbooks/**': USUAL,
    '/v1/inspection_rules/**': USUAL,
    '/v1/media/**': { read: ANYONE },
    '/v1/nodes/:node/agent_logs': { read: OPERATORS },
    '/nodes/:node/agent_logs': { read: OPERATORS },
    '/v1/nodes/**': USUAL,
    '/v1/ports/**': USUAL,
    '/v1/portgroups/**': USUAL,
    '/v1/chassis/**': USUAL,
    '/v1/volume/**': USUAL,
    '/v1/allocations/**': USUAL,
    '/v1/deploy_templates/**': USUAL,
    '/v1/drivers/**': USUAL,
    '/v1/conductors/**': { read: READERS },
    '/v1/shards': { read: READERS },
    '/v1/events': { write: OPERATORS },
    '/v1/import/**': { write: OPERATORS },
  }),

  ...scoped('yarn-rm-node', {
    '/ws/v1/cluster/workers/**': { read: WORKERS, write: WORKERS },
    '/ws/v1/cluster/nodes/**': USUAL,
  }),
  ...scoped('yarn-rm-app', {
    '/ws/v1/cluster/apps/**': USUAL,
    '/ws/v1/cluster': { read: READERS },
    '/ws/v1/cluster/info': { read: READERS },
    '/ws/v1/cluster/metrics': { read: READERS },
    '/ws/v1/mapreduce/jobs/**': USUAL,
  }),
};

const env = {
  STATEHOUSE_CREDENTIALS: HOLDERS.map(({ grant }) => `someone:${grant}:${grant}-secret`).join(),
  STATEHOUSE_ENCRYPTION_KEY: randomBytes(32).toString('base64'),
};

const { http } = await assemble(env, { features: listFeatures({}), store: new MemoryStore() });
// What is left out is middleware, which answers no request by itself.
const handlers = http.routes.filter(({ method, path }) => method !== 'ALL' || !path.endsWith('/*'));
const routes = [...new Map(handlers.map((route) => [`${route.method} ${route.path}`, route])).values()];

const rowMatching = (path: string) =>
  Object.keys(TABLE).find((row) =>
    row.endsWith('/**') ? `${path}/`.startsWith(row.slice(0, -2)) : path === row,
  );
/** Ironic's resources also answer without their `/v1`. */
const rowOf = (path: string) => rowMatching(path) ?? rowMatching(`/v1${path}`);
const kindOf = (method: string) => (method === 'GET' ? 'read' : 'write');

let service: Service;
beforeAll(async () => {
  service = await startService({ env });
});
afterAll(() => service.stop());

async function outcome(caller: string, method: string, path: string) {
  const credentials = caller === 'anonymous' ? {} : { authorization: `Bearer ${caller}-secret` };
  const headers = { 'x-openstack-ironic-api-version': 'latest', ...credentials };
  const { status, text } = await service.request(method, path, undefined, headers);
  expect(status, text).toBeLessThan(500);
  expect(text, 'the request reaches its route').not.toContain('There is nothing at');
  return status === 401 || status === 403 ? status : 'let in';
}

test('every row of the table is about routes that exist', () => {
  const used = new Set(routes.map(({ method, path }) => `${kindOf(method)} ${rowOf(path)}`));
  const listed = Object.entries(TABLE).flatMap(([row, kinds]) =>
    ['read', 'write'].flatMap((kind) => (kind in kinds ? `${kind} ${row}` : [])),
  );
  expect(listed.filter((row) => !used.has(row))).toEqual([]);
});

describe.each(routes)('$method $path', ({ method, path }) => {
  test('lets in those whom the table names, and nobody else', async () => {
    const row = TABLE[rowOf(path) ?? ''];
    const allowed = row?.[kindOf(method)];
    expect(allowed, 'Add this route to the table').toBeDefined();
    const url = path.replace(/:\w+(\{.*\})?/g, 'absent');
    const isLetIn = ({ role, scope }) =>
      allowed!.includes(role) && (!scope || row!.scope === '*' || row!.scope === scope);
    const callers = [
      ...['anonymous', 'stranger'].map((name) => [name, 401] as const),
      ...HOLDERS.map((holder) => [holder.grant, isLetIn(holder) ? 'let in' : 403] as const),
    ];

    for (const [caller, otherwise] of callers) {
      const expected = allowed === ANYONE ? 'let in' : otherwise;
      expect(await outcome(caller, method, url), caller).toBe(expected);
      if (expected === 'let in' || (caller.includes('/') && caller !== 'operator/other')) continue;
      // The router takes these for the same route, so the rules have to as well.
      const encoded = url.replace(/\/([a-z])/g, (_, letter) => `/%${letter.charCodeAt(0).toString(16)}`);
      expect(await outcome(caller, method, encoded), `${caller} at ${encoded}`).toBe(expected);
      expect(await outcome(caller, method === 'GET' ? 'HEAD' : method, `${url}/`), caller).toBe(expected);
    }
  });
});
