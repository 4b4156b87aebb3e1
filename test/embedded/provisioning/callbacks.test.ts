import { expect, test } from 'vitest';
import { at, bodyOf, expectRefusal, UNKNOWN_UUID } from '../../support/ironic-api/api.js';
import { type ServerOptions, useSite } from '../../support/provisioning/site.js';

const SECRET = 'an-operators-long-secret';
const site = useSite(
  {
    STATEHOUSE_CREDENTIALS: `ada:operator:${SECRET}`,
    STATEHOUSE_ALLOWED_ADDRESSES: '127.0.0.1/32',
    STATEHOUSE_PROVISIONING_NETWORKS: '127.0.0.1',
  },
  { authorization: `Bearer ${SECRET}` },
);

// Neither call carries credentials.
const lookup = (query: string, headers = {}) => site.service.get(`/v1/lookup?${query}`, headers);
const beat = (node: string, body: unknown) => site.service.post(`/v1/heartbeat/${node}`, body);

/** A booted server whose calls the test makes itself. */
async function waiting(options: ServerOptions = {}) {
  const server = await site.server(options);
  server.bmc.onBoot = undefined;
  await server.take('active', 'wait call-back');
  return server;
}
const tokenOf = async ({ uuid }: { uuid: string }): Promise<string> =>
  bodyOf(await lookup(`node_uuid=${uuid}`)).config.agent_token;

test.concurrent('the token is given out once, to one of several who ask at the same time', async () => {
  const server = await waiting({ instanceInfo: { root_password: 'not-for-strangers' } });
  const mac = server.bmc.macs[0]!.toUpperCase().replaceAll(':', '-');
  expect((await site.service.request('HEAD', `/v1/lookup?addresses=${mac}`)).status).toBe(200);
  const answers = await Promise.all([1, 2, 3, 4].map(() => lookup(`addresses=not-a-mac,%20${mac},`)));
  const tokens = answers
    .map((answer) => bodyOf(answer).config.agent_token as string)
    .sort((a, b) => a.length - b.length);
  expect(tokens).toEqual(['******', '******', '******', expect.stringMatching(/^[\w-]{43}$/)]);
  const winner = answers.find(({ body }) => body.config.agent_token === tokens[3])!;
  expect(winner.body).toMatchObject({
    node: { uuid: server.uuid, instance_info: { root_password: '******' } },
    config: { heartbeat_timeout: 300, agent_token_required: true },
  });
  expect(winner.text).not.toMatch(/redfish|not-for-strangers/);
  expect(winner.headers.get('cache-control')).toBe('no-store');
});

test.concurrent('lookup knows only a server that is expected, and names what is wrong with a request', async () => {
  const [idle, one, other] = await Promise.all([site.server(), waiting(), waiting()]);
  expectRefusal(await lookup(`addresses=${idle.bmc.macs[0]}`), 404);
  expectRefusal(await lookup(`node_uuid=${UNKNOWN_UUID}`), 404);
  expectRefusal(await lookup(`addresses=${one.bmc.macs[0]},${other.bmc.macs[0]}`), 404);
  expectRefusal(await lookup(`node_uuid=${one.uuid}`, at('1.21')), 404, '1.22');
  expectRefusal(await lookup(''), 400, 'node_uuid or addresses');
  expectRefusal(await lookup('node_uuid=__proto__'), 400, 'UUID');
  expectRefusal(await lookup(`addresses=${'a,'.repeat(300)}`), 400, '256');
  expect(await tokenOf(one)).toHaveLength(43);
});

test.concurrent("a heartbeat needs this boot's token, and a refused one changes nothing", async () => {
  const [server, other] = await Promise.all([waiting(), waiting()]);
  const end = (agent_token: unknown) => beat(server.uuid, { agent_token, agent_status: 'end' });
  expectRefusal(await end('x'.repeat(43)), 400, 'token is not valid');
  const token = await tokenOf(server);
  const before = await server.instance();
  for (const wrong of ['******', '', await tokenOf(other)])
    expectRefusal(await end(wrong), 400, 'token is not valid');
  expectRefusal(await end(undefined), 400, 'agent_token');
  expectRefusal(await beat(server.uuid, '{"agent_token":'), 400, 'JSON');
  expectRefusal(
    await beat(server.uuid, { agent_token: token, agent_status: 'finished' }),
    400,
    'agent_status',
  );
  expectRefusal(await beat(UNKNOWN_UUID, { agent_token: token }), 404);
  expect(await server.instance()).toEqual(before);

  await server.take('abort', 'deploy failed');
  expectRefusal(await end(token), 400);
  await server.take('active', 'wait call-back');
  expectRefusal(await end(token), 400);
  const typed = { agent_token: `${await tokenOf(server)}\n`, agent_status: ' END', callback_url: null };
  expect((await beat(server.uuid.toUpperCase(), typed)).status).toBe(202);
  await server.reach('active');
});

test.concurrent("an installer's error fails the deploy in its own words", async () => {
  const server = await waiting({ driverInfo: { power_off_after_deploy_failure: 'false' } });
  const agent_token = await tokenOf(server);
  const report = {
    agent_token,
    agent_status: 'error',
    agent_status_message: `No disk found; token ${agent_token}`,
  };
  expect((await beat(server.uuid, report)).status).toBe(202);
  expect((await server.reach('deploy failed')).last_error).toMatch(
    /reported an error: No disk found; token \*{6}$/,
  );
  expect(server.bmc.power, 'it is left on to be looked at').toBe('On');
  expect((await server.history()).find(({ event }) => event === 'deploy').by).toBe('ada');
});

test.concurrent("an agent's address has to be HTTPS, allowed and unchanging", async () => {
  const server = await waiting({ deploy: 'direct' });
  const agent_token = await tokenOf(server);
  const announce = (callback_url: string, more = {}) =>
    beat(server.uuid, { agent_token, callback_url, ...more });
  expectRefusal(await announce(''), 400, 'needs a callback_url');
  expectRefusal(await announce('http://agent.example:9999'), 400, 'HTTPS');
  expectRefusal(await announce('https://127.0.0.2:9999'), 400, 'not allowed');
  expectRefusal(await announce('file:///etc/hosts'), 400, 'http(s) URL');
  expectRefusal(await announce(site.lab.url, { agent_verify_ca: 'text' }), 400, 'PEM');

  const notAnAgent = site.lab.add();
  const asked = notAnAgent.hold('any');
  expect((await announce(notAnAgent.address)).status).toBe(202);
  await asked.reached;
  expectRefusal(await announce(`${site.lab.url}/elsewhere`), 400, 'cannot change');
  asked.release();
  expect((await server.reach('deploy failed')).last_error).toContain('ask the agent for its steps');
});

test.concurrent('maintenance stops the clock, and it starts afresh afterwards', async () => {
  const server = await waiting();
  bodyOf(await site.api.put(`nodes/${server.uuid}/maintenance`, {}), 202);
  await beat(server.uuid, { agent_token: await tokenOf(server) });
  expect((await server.instance()).deadline).toBeNull();
  const endedAt = Date.now();
  bodyOf(await site.api.delete(`nodes/${server.uuid}/maintenance`), 202);
  expect(Date.parse((await server.instance()).deadline)).toBeGreaterThanOrEqual(endedAt + 1800_000);
});

test.concurrent("the machine API is no way round the node's checks", async () => {
  const server = await waiting();
  await tokenOf(server);
  for (const event of ['resume', 'fail', 'step', 'heartbeat', 'lookup', 'slot_granted'])
    expect((await server.send(event, {})).body.code, event).toBe('internal-event');
  expect(JSON.stringify(await server.instance())).not.toMatch(/token/i);

  const cleaning = await site.fake({}, 'manage');
  await cleaning.set('/driver_info/fake_delay', 3600);
  await cleaning.verb('provide');
  expect((await cleaning.send('manage')).status).toBe(409);

  const guarded = await site.fake({}, 'manage', 'provide', 'active');
  await guarded.set('/protected', true);
  for (const event of ['delete', 'rebuild']) expect((await guarded.send(event)).status).toBe(403);
  expect((await guarded.send('rescue')).body.detail).toContain('rescue_password');
});
