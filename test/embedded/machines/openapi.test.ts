import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { assemble } from '../../../src/app/application.js';
import { listFeatures } from '../../../src/app/features.js';
import type { Feature } from '../../../src/kit/feature.js';
import { route } from '../../../src/kit/http/route.js';
import { temporaryFolder } from '../../support/host/process.js';
import { useService } from '../../support/machines/bench.js';
import { SECRET } from '../../support/machines/endpoint.js';
import { caller, ticket } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';

const bench = useService();
const document = async () => (await bench.service.get('/api/openapi.json')).body;

/** An app in this process, for what needs no engine. */
async function assembled(own: readonly Feature[] = []) {
  const folder = temporaryFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const env = {
    STATEHOUSE_LOOPBACK_ONLY: 'true',
    STATEHOUSE_SQLITE_FILE: join(folder, 'store.db'),
    STATEHOUSE_ENCRYPTION_KEY: Buffer.alloc(32).toString('base64'),
    STATEHOUSE_LOG_LEVEL: 'silent',
  };
  const { http, services } = await assemble(env, { features: listFeatures(env, own) });
  onTestFinished(() => services.store.close());
  return http;
}

const operationsIn = ({ paths }: any) =>
  Object.entries<object>(paths).flatMap(([path, methods]) =>
    Object.entries<any>(methods).map(([method, operation]) => ({ path, method, ...operation })),
  );
const fill = (path: string, machine: string) => path.replace('{machine}', machine).replace(/\{\w+\}/g, 'one');

test('the document has every route under /api, and no other (declare new ones with `route`)', async () => {
  const http = await assembled();
  const served = http.routes
    .filter(({ method, path }) => method !== 'ALL' && path.startsWith('/api/'))
    .map(({ method, path }) => `${method} ${path.replace(/:(\w+)(\{.*?\}(?=\/|$))?/g, '{$1}')}`);
  const described = Object.entries<object>((await document()).paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(described.sort()).toEqual([...new Set(served)].sort());
});

test('real answers have the described fields, and no others', async () => {
  const { paths, components } = await document();
  const { url } = bench.endpoints.add(() => ({ status: 202 }));
  const failing = bench.endpoints.add(() => ({ status: 400 })).url;
  const troubled = {
    ...caller(url),
    states: { ...caller(url).states, yes: { terminal: true, hook: 'tell' } },
  };
  Object.assign(troubled.hooks, { tell: { url: failing, secret: SECRET } });
  const machine = '/api/machines/{machine}';
  const instance = `${machine}/instances/{id}`;
  const calls: [string, string, unknown?][] = [
    ['put', machine, { ...troubled, labels: 'team', events: { spare: { internal: true } } }],
    ['put', '/api/subscriptions/{id}', { url, secret: SECRET, headers: { A: 'b' } }],
    ['post', `${machine}/instances`, { id: 'one', data: { team: 'red' } }],
    ['post', `${machine}/instances`, { id: 'one' }],
    ['post', `${machine}/events?all=true`, { event: 'decide' }],
    ['post', `${instance}/events`, { event: 'accept' }],
    ['put', machine, troubled],
    ['put', machine, { initial: 'nowhere', states: { a: {} }, transitions: [] }],
    ['post', `${machine}/migrations`, {}],
    ...Object.keys(paths)
      .filter(
        (path) =>
          paths[path].get && /^\/api\/(machines|feed|subscriptions)/.test(path) && !path.endsWith('graph'),
      )
      .map((path): [string, string] => ['get', path]),
    ['get', '/api/openapi.json'],
    ['get', '/api/backup'],
    ['post', '/api/backup/release', {}],
    ['post', '/api/maintenance/reindex'],
    ['post', '/api/maintenance/reseal'],
    ['put', '/api/subscriptions/{id}', { url, secret: SECRET }],
    ['post', '/api/subscriptions/{id}/pause'],
    ['post', '/api/subscriptions/{id}/resume'],
    ['delete', '/api/subscriptions/{id}'],
    ['post', `${instance}/retry`],
    ['post', `${instance}/dismiss`],
    ['post', `${machine}/pause`, { reason: 'Why not' }],
    ['post', `${machine}/resume`],
    ['post', `${instance}/move`, { to: 'no', reason: 'Why not' }],
    ['post', `${machine}/retry`, { instances: ['absent'] }],
    ['post', `${machine}/delete?all=true&dryRun=true&children=true`],
    ['delete', instance],
    ['delete', machine],
  ];
  const succeeded = new Set<string>();
  for (const [method, path, body] of calls) {
    if (/\{id\}\/(retry|dismiss)/.test(path))
      await eventually(async () =>
        expect((await bench.service.get(fill(instance, 'described'))).body.problem.nextTry).toBeNull(),
      );
    const asked =
      path.includes('/requests/') &&
      (await bench.service.post(
        fill(`${instance}/events`, 'described'),
        { event: 'fail' },
        { prefer: 'respond-async' },
      ));
    const target = asked ? asked.headers.get('location')! : fill(path, 'described');
    const answer = await bench.service.request(method.toUpperCase(), target, body);
    const { responses, operationId } = paths[path.split('?')[0]][method];
    if (answer.status < 300 || (asked && answer.status === 409)) succeeded.add(operationId);
    const { schema } = (responses[answer.status] ?? responses.default).content[
      answer.headers.get('content-type')!
    ];
    const whole = JSON.stringify({ ...schema, $defs: components.schemas }, (_key, value) =>
      value?.type === 'object' && value.properties ? { additionalProperties: false, ...value } : value,
    );
    const checked = z
      .fromJSONSchema(JSON.parse(whole.replaceAll('#/components/schemas/', '#/$defs/')))
      .safeParse(answer.body);
    expect(checked.error?.issues, `${method} ${path}`).toBeUndefined();
  }
  const unchecked = operationsIn({ paths }).filter(({ operationId }) => !succeeded.has(operationId));
  // The commands that export and restore check these answers against the same schemas.
  const ofBackups = ['exportPage', 'beginRestore', 'restoreItems', 'finishRestore'];
  expect(unchecked.map(({ operationId }) => operationId)).toEqual(['getGraph', ...ofBackups]);
});

test('a diagram comes in one of the described media types', async () => {
  const { name } = await bench.define(ticket);
  const types: string[] = [];
  for (const format of ['svg', 'dot', 'mermaid']) {
    const { headers } = await bench.service.get(`/api/machines/${name}/graph?format=${format}`);
    types.push(headers.get('content-type')!.split(';')[0]);
  }
  const { responses } = (await document()).paths['/api/machines/{machine}/graph'].get;
  expect(types).toEqual(Object.keys(responses[200].content));
});

test('every route applies the query and the body that it describes', async () => {
  const machine = await bench.define(ticket);
  await machine.create({ id: 'one' });
  const refusals: Record<string, unknown> = {};
  const expected: Record<string, unknown> = {};
  for (const { path, method, operationId, parameters = [], requestBody } of operationsIn(await document())) {
    const send = async (query: string, body?: object) =>
      (await bench.service.request(method.toUpperCase(), fill(path, machine.name) + query, body)).body.detail;
    const names = parameters.filter((each: any) => each.in === 'query').map(({ name }: any) => name);
    if (names.length > 0) {
      const number = names.find((name: string) =>
        ['limit', 'timeout', 'version', 'children', 'longerThan', 'exportId'].includes(name),
      );
      refusals[`${operationId} query`] = await send(`?${number}=many`);
      expected[`${operationId} query`] = expect.stringContaining(`The query is not valid: ${number}`);
    }
    if (requestBody?.content['application/json']) {
      refusals[`${operationId} body`] = await send(names.includes('all') ? '?all=true' : '', {
        undeclared: 1,
      });
      expected[`${operationId} body`] = expect.stringContaining('undeclared');
    }
  }
  expect(Object.keys(refusals).length).toBeGreaterThan(10);
  expect(refusals).toEqual(expected);
});

test('the document is sound OpenAPI 3.1', async () => {
  const whole = await document();
  expect(whole.openapi).toBe('3.1.0');
  const references = [...JSON.stringify(whole).matchAll(/"\$ref":"([^"]*)"/g)].map(([, target]) => target);
  expect(new Set(references)).toEqual(
    new Set(Object.keys(whole.components.schemas).map((name) => `#/components/schemas/${name}`)),
  );
  for (const { path, parameters = [], tags, responses } of operationsIn(whole)) {
    const inPath = parameters.filter((each: any) => each.in === 'path' && each.required);
    expect(
      inPath.map(({ name }: any) => `{${name}}`),
      path,
    ).toEqual(path.match(/\{\w+\}/g) ?? []);
    expect(path).toMatch(/^(\/([\w.]+|\{\w+\}))+$/);
    expect(whole.tags).toContainEqual({ name: tags[0] });
    for (const { description } of Object.values<any>(responses)) expect(description, path).toBeTruthy();
  }
});

test('the names that generated clients use stay', async () => {
  const whole = await document();
  expect(Object.keys(whole.components.schemas).sort().join(' ')).toBe(
    'BackupStatus Change FileState HistoryRow Instance InstanceProblem Machine MachineFile Problem RequestStatus RestoreProgress State Subscription Waking',
  );
  const ids = `beginRestore countMatches createInstance defineMachine deleteInstance deleteMachine
    deleteMatches deleteSubscription dismissProblem exportPage finishRestore getBackupStatus
    getCounts getGraph getHistory getInstance getMachine getOpenApi getRequest getSubscription
    listChildren listInstances listMachines listSubscriptions listVersions migrate moveInstance
    pauseHooks pauseSubscription readFeed reindex releaseHold reseal restoreItems resumeHooks
    resumeSubscription retryInstance retryMatches sendEvent sendToMatches setSubscription`;
  expect(
    operationsIn(whole)
      .map(({ operationId }) => operationId)
      .sort(),
  ).toEqual(ids.split(/\s+/));
});

describe("a feature's own declared route", () => {
  const double = {
    id: 'double',
    method: 'POST',
    path: '/sums/:name{[a-z]{1,8}}/double',
    tag: 'Sums',
    summary: 'Double a number',
    body: z.object({ number: z.number() }),
    // JSON Schema cannot express the last two fields.
    answers: {
      201: z.object({
        result: z.number(),
        any: z.custom().optional(),
        size: z.string().transform(Number).optional(),
      }),
    },
  } as const;
  const featureWith = (...changes: object[]): Feature => ({
    api: changes.map((change) =>
      route({
        ...double,
        ...change,
        handle: ({ body }) => ({ status: 201, body: { result: body().number * 2 } }),
      }),
    ),
  });

  test('is served, checked and described, in its own app only', async () => {
    const [http, other] = [await assembled([featureWith({})]), await assembled()];
    const call = async (app: typeof http, method: string, path: string, body = '') => {
      const request = new Request(`http://localhost${path}`, { method, headers: { host: 'localhost' } });
      const response = await app.fetch(request, { body: Buffer.from(body) });
      return [response.status, await new Response(response.body).json()] as [number, any];
    };
    expect(await call(http, 'POST', '/sums/a/double', '{"number":4}')).toEqual([201, { result: 8 }]);
    expect(await call(http, 'POST', '/sums/a/double', '{"number":"4"}')).toMatchObject([
      400,
      { faults: [{ path: ['number'] }] },
    ]);
    const [, { paths }] = await call(http, 'GET', '/api/openapi.json');
    expect(paths['/sums/{name}/double'].post).toMatchObject({
      operationId: 'double',
      requestBody: { required: true, content: { 'application/json': { schema: { required: ['number'] } } } },
    });
    expect(Object.keys((await call(other, 'GET', '/api/openapi.json'))[1].paths)).toEqual(
      Object.keys(paths).filter((path) => !path.startsWith('/sums')),
    );
  });

  test('stops the start if its id or its address is taken', async () => {
    await expect(assembled([featureWith({}), featureWith({ path: '/other' })])).rejects.toThrow(
      'Two routes have the id "double"',
    );
    await expect(assembled([featureWith({}, { id: 'twice' })])).rejects.toThrow('is declared twice');
  });
});
