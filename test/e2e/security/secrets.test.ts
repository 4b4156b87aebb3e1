import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { add, bodyOf, remove } from '../../support/ironic-api/api.js';
import { type Endpoints, SECRET, startEndpoints } from '../../support/machines/endpoint.js';
import { caller } from '../../support/machines/samples.js';
import { RESCUE_ISO, type Site, startSite } from '../../support/provisioning/site.js';
import { Planted } from '../../support/security/planted.js';
import { eventually, httpClient } from '../../support/service.js';

const planted = new Planted();
const credential = planted.word('credential');
/** No secret. Finding it shows that the search looks in the right places. */
const control = new Planted();
const visible = control.word('control');

let site: Site;
let endpoints: Endpoints;
let http: ReturnType<typeof httpClient>;
const answers: string[] = [];
let tokens = 0;

/** Keeps every answer of the service. A lookup's is the one place for a token, so from there it is planted. */
function recordAnswers() {
  const send = fetch;
  vi.stubGlobal('fetch', async (...args: Parameters<typeof fetch>) => {
    const response = await send(...args);
    let text = await response.clone().text();
    const token = response.url.includes('/v1/lookup') && /"agent_token":\s*"([\w-]{20,})"/.exec(text)?.[1];
    if (token) {
      tokens++;
      text = text.replace(planted.watch('agent token', token), '');
    }
    answers.push(`${JSON.stringify([...response.headers])} ${text}`);
    return response;
  });
}

beforeAll(async () => {
  recordAnswers();
  const headers = { authorization: `Bearer ${credential}` };
  const env = {
    STATEHOUSE_CREDENTIALS: `admin:operator:${credential}`,
    STATEHOUSE_ALLOWED_ADDRESSES: '127.0.0.0/8',
    STATEHOUSE_PROVISIONING_NETWORKS: '127.0.0.0/8',
    STATEHOUSE_LOG_LEVEL: 'debug',
  };
  [site, endpoints] = await Promise.all([startSite(env, headers), startEndpoints()]);
  http = httpClient(site.service.url, headers);
  planted.watch('webhook secret', SECRET.slice('whsec_'.length));
});

afterAll(async () => {
  vi.unstubAllGlobals();
  endpoints.close();
  await site.stop();
});

test.concurrent('a node is deployed and rescued with its secrets', async () => {
  const server = await site.server({
    deploy: 'direct',
    bmc: { password: planted.plant('BMC password') },
    driverInfo: { rescue_iso: RESCUE_ISO },
    fields: { rescue_interface: 'agent', extra: { note: visible } },
  });
  await server.take('active', 'active', { configdrive: { user_data: planted.plant('configdrive') } });
  const refused = await server.ask('manage', {
    rescue_password: planted.plant('rescue password, wrong verb'),
  });
  expect(refused.status).toBe(400);
  await server.take('rescue', 'rescue', { rescue_password: planted.plant('rescue password') });
  const again = await server.ask('provide', {
    configdrive: { user_data: planted.plant('refused configdrive') },
  });
  expect(again.status).toBe(400);
});

test.concurrent('a BMC and an installer repeat secrets in their errors', async () => {
  const password = planted.plant('BMC password, repeated');
  const server = await site.server({ bmc: { password }, driverInfo: { redfish_auth_type: 'basic' } });
  const basic = Buffer.from(`admin:${password}`).toString('base64');
  const clear = server.bmc.fail('insert', { status: 400, message: `No for ${password} (${basic})` });
  expect((await server.take('active', 'deploy failed')).last_error).toContain('No for');
  clear();

  await server.take('active', 'wait call-back');
  const { agent_token } = bodyOf(await site.api.get(`lookup?node_uuid=${server.uuid}`)).config;
  const beat = (body: object) => site.api.post(`heartbeat/${server.uuid}`, body);
  bodyOf(await beat({ agent_token: planted.word('wrong token') }), 400);
  bodyOf(await beat({ agent_token, agent_status: 'nonsense' }), 400);
  bodyOf(
    await beat({ agent_token, agent_status: 'error', agent_status_message: `Lost ${agent_token}` }),
    202,
  );
  expect((await server.reach('deploy failed')).last_error).toContain('Lost');

  await server.set('/driver_info/redfish_password', planted.plant('wrong BMC password'));
  await server.take('active', 'deploy failed');
});

test.concurrent("a step's password, sent through the machine API", async () => {
  const node = await site.api.node({}, 'manage');
  const clean_steps = [
    { interface: 'deploy', step: 'hold', args: { new_password: planted.plant('step password') } },
    {
      interface: 'deploy',
      step: 'hold',
      args: { settings: [{ name: 'AdminPassword', value: planted.plant('BIOS password') }] },
    },
  ];
  bodyOf(
    await http.post(`/api/machines/ironic-node/instances/${node}/events`, {
      event: 'clean',
      data: { clean_steps },
    }),
  );
});

test.concurrent('every shape of PATCH, accepted or refused', async () => {
  const { api } = site;
  const secret = () => planted.plant('patched password');
  const name = 'patched';
  await api.node({ name, driver_info: { redfish_password: secret() } });
  const replace = (path: string, value: unknown) => ({ op: 'replace', path, value });
  const password = '/driver_info/redfish_password';

  const accepted = [
    [add(password, secret())],
    [replace(password, secret())],
    [add('/driver_info', { redfish_password: secret() })],
    [replace('/driver_info', { redfish_password: secret(), nested: { list: [{ api_token: secret() }] } })],
    [add('/driver_info/nested/list/-', { Secret_Key: secret() })],
    [add('/driver_info/a~1b_password', secret())],
    [add('/driver_info/ipmi_password', { first: secret(), others: [secret()] })],
    [add('/driver_info/ipmi_password/others/0', secret())],
    [add(password, secret()), remove(password)],
    [add(password, secret()), { ...remove(password), value: secret() }],
    [add('/instance_info', { configdrive: secret(), rescue_password: secret() })],
  ];
  for (const patch of accepted) bodyOf(await api.patch(`nodes/${name}`, patch));

  const refused = [
    [replace('/driver_info/absent_password', secret())],
    [add('/driver_info/absent/password', secret())],
    [add(password, secret()), add('/driver', 'absent')],
    [add(password, secret()), add('/uuid', 'fixed')],
    [{ op: 'test', path: password, value: secret() }],
    [add('driver_info/redfish_password', secret())],
    [add('/driver-info/redfish_password', secret())],
    [add('/driver_info', [{ redfish_password: secret() }])],
    [add('/driver_info', JSON.stringify({ redfish_password: secret() }))],
    [
      add(
        '/driver_info/redfish_address',
        `https://admin:${planted.word('password in an address')}@127.0.0.1`,
      ),
    ],
    { driver_info: { redfish_password: secret() } },
    `[{"op": "add", "path": "${password}", "value": ${planted.word('password in broken JSON')}}]`,
  ];
  for (const patch of refused) bodyOf(await api.patch(`nodes/${name}`, patch), 400);
  bodyOf(await api.patch('nodes/absent', [add(password, secret())]), 404);

  const node = () => ({ driver: 'fake-hardware', driver_info: { redfish_password: secret() } });
  bodyOf(await api.post('nodes', { ...node(), name }), 409);
  bodyOf(await api.post('nodes', { ...node(), driver: 'absent' }), 400);
  bodyOf(await api.post('nodes', { ...node(), redfish_password: secret() }), 400);
});

test.concurrent('webhooks and subscribers fail, and repeat what they were sent', async () => {
  const echo = endpoints.add(({ headers, url }) => ({ status: 500, body: { headers, url } }));
  const target = () => ({
    url: `${echo.url}?key=${planted.word('key in a URL')}`,
    headers: { authorization: `Bearer ${planted.word('webhook header')}` },
  });
  const { url, headers } = target();
  bodyOf(await http.put('/api/machines/caller', caller(url, { headers })), 201);
  bodyOf(await http.put('/api/machines/broken', { ...caller(url, { headers }), initial: 'absent' }), 400);
  bodyOf(await http.put('/api/machines/broken', caller(url, { secret: planted.word('bad secret') })), 400);
  bodyOf(await http.put('/api/machines/broken', `hooks:\n  call: { secret: ${SECRET} ]`), 400);
  const subscription = { ...target(), secret: SECRET, machines: ['caller'] };
  bodyOf(await http.put('/api/subscriptions/watch', subscription), 201);
  bodyOf(await http.put('/api/subscriptions/watch', { ...subscription, ...target() }));
  bodyOf(await http.put('/api/subscriptions/watch', { ...subscription, machines: ['absent'] }), 404);

  bodyOf(await http.post('/api/machines/caller/instances', { id: 'one' }), 201);
  await eventually(async () => {
    expect((await http.get('/api/machines/caller/instances/one')).body.state).toBe('failed');
    expect((await http.get('/api/subscriptions/watch')).body.status.state).toBe('failing');
  });
  expect(echo.calls.every(({ signed }) => signed)).toBe(true);
  bodyOf(await http.post('/api/subscriptions/watch/pause'));
});

test.concurrent("wrong credentials, and a YARN application's variables", async () => {
  const basic = (text: string) => ({ authorization: `Basic ${Buffer.from(text).toString('base64')}` });
  bodyOf(await http.get('/api/machines', basic(`admin:${credential}`)));
  bodyOf(await http.get('/api/machines', basic(`other:${credential}`)), 401);
  bodyOf(
    await http.get('/api/machines', { authorization: `Bearer ${planted.word('wrong credential')}` }),
    401,
  );

  const environment = { entry: [{ key: 'TOKEN', value: planted.plant('variable') }] };
  const launch = { commands: { command: 'true' }, environment };
  bodyOf(await http.post('/ws/v1/cluster/apps', { 'am-container-spec': launch }), 202);
  bodyOf(await http.post('/ws/v1/cluster/apps', { 'am-container-spec': { environment } }), 400);
});

test('none of them is in any answer, history, log or stored byte', async () => {
  const read = async (path: string) =>
    (await http.get(path, { 'x-openstack-ironic-api-version': 'latest' })).body;
  const lists = [
    '/v1/nodes/detail',
    '/api/feed?limit=1000',
    '/api/subscriptions',
    '/ws/v1/cluster/apps',
    '/metrics',
  ];
  for (const path of lists) bodyOf(await http.get(path));
  for (const { name } of [...(await read('/api/machines')).items, { name: 'statehouse-subscription' }]) {
    await read(`/api/machines/${name}`);
    for (const { id } of (await read(`/api/machines/${name}/instances`)).items) {
      await read(`/api/machines/${name}/instances/${id}/history?limit=1000`);
      await read(`/dashboard/api/machines/${name}/instances/${id}`);
      if (name === 'ironic-node')
        for (const part of ['', '/states', '/validate', '/history?detail=true'])
          await read(`/v1/nodes/${id}${part}`);
    }
  }

  const [said, logs, stored] = [answers.join('\n'), site.service.logs(), await site.service.storedBytes()];
  expect(tokens, 'two agents and an installer were given tokens').toBe(3);
  expect(control.foundIn(said)).toHaveLength(1);
  expect(control.foundIn(stored)).toHaveLength(1);
  expect(control.foundIn(Buffer.from(`admin:${visible}`).toString('base64'))).toHaveLength(1);
  expect(logs).toContain('A hook did not succeed');

  expect.soft(planted.foundIn(said), 'in answers').toEqual([]);
  expect.soft(planted.foundIn(logs), 'in logs').toEqual([]);
  expect.soft(planted.foundIn(stored), 'in stored bytes').toEqual([]);
});
