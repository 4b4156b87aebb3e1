import { afterAll, beforeAll, expect, test } from 'vitest';
import { ticket } from '../../support/core/ticket.js';
import { type Service, startService } from '../../support/service.js';

let service: Service;
const BASE = '/api/machines/ticket/instances';

beforeAll(async () => {
  service = await startService();
  await service.put('/api/machines/ticket', ticket());
  await service.post(BASE, { id: 'one' });
});
afterAll(() => service.stop());

const nested = (depth: number) => `{"data":${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}}`;

test.each(
  [
    ['POST', BASE, '{"id": "x",}', 400, 'not valid JSON'],
    ['POST', BASE, '{"password": hunter2}', 400, /^(?!.*hunter2).*not valid JSON/],
    ['POST', BASE, new Uint8Array([0x7b, 0x22, 0xe9, 0x22, 0x7d]), 400, 'UTF-8'],
    ['POST', BASE, '{"data":{"a":[1,9007199254740993]}}', 400, /data\.a\.1: .*Send it as text/],
    ['POST', '/api/machines/ticket/migrations', '', 400, 'The body is missing'],
    ['POST', BASE, '[]', 400, 'expected object'],
    ['POST', BASE, { idd: 'x' }, 400, 'idd'],
    ['POST', BASE, { id: 'a/b' }, 400, 'not an id'],
    ['POST', BASE, { id: 'a?b' }, 400, 'not an id'],
    ['POST', BASE, { id: '__proto__' }, 400, 'not an id'],
    ['POST', BASE, { id: '' }, 400, 'not an id'],
    ['POST', BASE, { id: 'x'.repeat(129) }, 400, 'up to 128'],
    ['POST', BASE, { state: 'nope' }, 400, '"nope" is not a state'],
    ['POST', BASE, { state: 'done' }, 400, 'terminal'],
    ['POST', BASE, { data: [1] }, 400, 'JSON object'],
    ['POST', BASE, '{"data":{"__proto__":{"x":1}}}', 400, '__proto__'],
    ['POST', BASE, '{"data":{"n":1e999}}', 400, 'data.n: this number cannot be kept exactly'],
    ['POST', BASE, nested(100_000), 400, 'nested more than 64'],
    ['POST', BASE, { data: { pad: 'x'.repeat(300_000) } }, 413, '262144'],
    ['POST', BASE, { data: { pad: 'x'.repeat(1_100_000) } }, 413, '1048576'],
    ['POST', '/api/machines/nope/instances', {}, 404, 'no machine "nope"'],
    ['POST', '/api/machines/nope/instances/one/events', { event: 'start' }, 404, 'no machine "nope"'],
    ['POST', '/api/machines/a%00%2Fb/instances/one/events', { event: 'start' }, 404, 'no machine'],
    ['POST', `${BASE}/two/events`, { event: 'start' }, 404, 'no instance "two"'],
    ['GET', '/api/machines/__proto__', undefined, 404, 'no machine'],
    ['GET', '/api/machines/ticket?version=9', undefined, 404, 'version 9'],
    ['GET', '/api/machines/ticket/graph?format=png', undefined, 400, 'format'],
    ['PUT', '/api/machines/a%2Fb', ticket(), 400, 'not a machine name'],
    [
      'PUT',
      '/api/machines/ticket',
      { ...ticket('soon'), initial: 'x' },
      400,
      /initial.*timeout\.after|timeout\.after.*initial/s,
    ],
    ['GET', `${BASE}/a%2Fb`, undefined, 400, 'not an id'],
    ['GET', `${BASE}/%E0%A4%A`, undefined, 400, 'not an id'],
    ['GET', `${BASE}/two`, undefined, 404, 'no instance "two"'],
    ['GET', `${BASE}?state=nope`, undefined, 400, '"nope" is not a state'],
    ['GET', `${BASE}?limit=0`, undefined, 400, 'limit'],
    ['GET', `${BASE}?cursor=zzz`, undefined, 400, 'cursor'],
    ['GET', `${BASE}?stat=idle`, undefined, 400, 'stat'],
    ['GET', `${BASE}/one?wait=nope`, undefined, 400, '"nope" is not a state'],
    ['POST', `${BASE}/one/events`, {}, 400, 'event'],
    ['POST', `${BASE}/one/events`, { event: 'constructor' }, 409, 'not an event of ticket'],
    ['POST', `${BASE}/one/events`, { event: 'start', to: 'done' }, 400, 'cannot lead to "done"'],
    ['PATCH', `${BASE}/one`, {}, 405, 'GET, DELETE'],
    ['GET', '/api/nothing', undefined, 404, '/api/nothing'],
  ].map(([method, path, body, status, cause]) => ({ method, path, body, status, cause })) as any[],
)('$method $path is refused with $status: $cause', async ({ method, path, body, status, cause }) => {
  const answer = await service.request(method, path, body);
  expect(answer.body).toMatchObject({
    status,
    detail: typeof cause === 'string' ? expect.stringContaining(cause) : expect.stringMatching(cause),
  });
  expect(answer.status).toBe(status);
  expect((await service.get(BASE)).body.items).toMatchObject([{ id: 'one', version: 1, machineVersion: 1 }]);
});

test('a body in another encoding is read by its charset, and refused without one', async () => {
  const polish = Buffer.from('{"event": "edit",\n"data": {"name": "\xa3\xf3d\x9f"}}', 'latin1');
  const send = async (type: string) =>
    (await service.post(`${BASE}/one/events`, polish, { 'content-type': type })).body;
  expect(await send('application/json')).toMatchObject({
    status: 400,
    detail: expect.stringMatching(/line 2 is not valid UTF-8.*Content-Type.*charset=/),
  });
  expect(await send('application/json; charset=klingon')).toMatchObject({
    status: 400,
    detail: expect.stringContaining('"klingon" is not a supported encoding'),
  });
  expect((await send('application/json; Charset="Windows-1250"')).data).toEqual({ name: 'Łódź' });
});

test('a body saved with a byte order mark, CRLF or UTF-16 reads like a clean one', async () => {
  const text = '\uFEFF{\r\n "event": "edit",\r\n "data": {"name": "Zoë"}\r\n}\r\n';
  for (const bytes of [
    Buffer.from(text),
    Buffer.from(text, 'utf16le'),
    Buffer.from(text, 'utf16le').swap16(),
  ]) {
    const answer = await service.post(`${BASE}/one/events/`, bytes, {
      'content-type': 'application/x-www-form-urlencoded',
    });
    expect(answer.body.data, answer.text).toEqual({ name: 'Zoë' });
  }
});
