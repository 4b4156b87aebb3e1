import { request } from 'undici';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ticket } from '../../support/core/ticket.js';
import { type Service, startService } from '../../support/service.js';

const basic = (text: string) => ({ authorization: `Basic ${btoa(text)}` });

async function statusOf(service: Service, headers, method: any = 'GET') {
  const { statusCode, body } = await request(`${service.url}/api/machines`, { method, headers });
  await body.dump();
  return statusCode;
}

describe('with no credentials set', () => {
  let service: Service;
  beforeAll(async () => {
    service = await startService();
  });
  afterAll(() => service.stop());

  test('local callers are served, and foreign Host and Origin headers are refused', async () => {
    const { port, origin } = new URL(service.url);
    for (const headers of [{}, { host: `LOCALHOST:${port}` }, { origin }])
      expect(await statusOf(service, headers)).toBe(200);
    const foreign = [
      { host: 'site.example' },
      { host: '127.0.0.1.site.example' },
      { origin: 'https://site.example' },
      { origin: 'null' },
      { origin: 'http://127.0.0.1:1' },
    ];
    for (const headers of foreign)
      expect(await statusOf(service, headers), JSON.stringify(headers)).toBe(403);
  });
});

describe('with credentials', () => {
  let service: Service;
  beforeAll(async () => {
    service = await startService({
      env: { STATEHOUSE_CREDENTIALS: ' ada:Operator:s3:cret ,\r\n bob : reader : look,' },
    });
  });
  afterAll(() => service.stop());

  test('Basic and bearer both work, and the history names the sender', async () => {
    expect((await service.put('/api/machines/ticket', ticket(), basic('ada:s3:cret'))).status).toBe(201);
    await service.post('/api/machines/ticket/instances', { id: 'a' }, { authorization: 'bearer  s3:cret' });
    expect(
      (await service.get('/api/machines/ticket/instances/a/history', basic('bob:look'))).body.items,
    ).toMatchObject([{ by: 'ada' }]);
  });

  test('missing or wrong credentials get 401 with a challenge', async () => {
    for (const headers of [
      {},
      basic('ada:look'),
      basic('ada:'),
      { authorization: 'Bearer nope' },
      { authorization: 'Basic !' },
    ]) {
      const answer = await service.get('/api/machines', headers);
      expect([answer.status, answer.headers.get('www-authenticate')]).toEqual([
        401,
        'Basic realm="Statehouse"',
      ]);
    }
    expect((await service.get('/health')).status).toBe(200);
  });

  test('a reader cannot write, and neither can another site with remembered credentials', async () => {
    expect((await service.put('/api/machines/other', ticket(), basic('bob:look'))).status).toBe(403);
    expect(await statusOf(service, { ...basic('ada:s3:cret'), origin: 'https://site.example' }, 'POST')).toBe(
      403,
    );
    expect(await statusOf(service, { ...basic('bob:look'), host: 'statehouse.example' })).toBe(200);
  });
});

test.each([
  [{ WEBSITE_SITE_NAME: 'on-azure' }, /Set STATEHOUSE_CREDENTIALS/],
  [{ STATEHOUSE_CREDENTIALS: 'ada:hunter2' }, /^(?!.*hunter2).*entry 1 must be name:role:secret/s],
  [{ STATEHOUSE_PURGE_AFTER: '5' }, /STATEHOUSE_PURGE_AFTER: must be a duration/],
])('the service refuses to serve with %j', async (env, cause) => {
  await expect(startService({ env })).rejects.toThrow(cause);
});
