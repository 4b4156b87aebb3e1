import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { callWebhook } from '../../../src/definitions/webhooks/call.js';
import { createOutbound } from '../../../src/net/index.js';
import { SECRET } from '../../support/machines/endpoint.js';

async function outcomeOf(latin1: string, type: string) {
  const server = createServer((_, response) =>
    response.writeHead(200, { 'content-type': type }).end(latin1, 'latin1'),
  ).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const endpoint = { url: `http://127.0.0.1:${(server.address() as any).port}/`, secret: SECRET };
  const hook: any = { runId: 'run', data: {}, assertCurrent: async () => {} };
  return callWebhook(createOutbound({ localUse: true }), { name: 'call', endpoint, onSuccess: 'ok' }, hook);
}

const POLISH = '{"event": "go", "data": {"city": "\xa3\xf3d\x9f"}}';

test("a webhook's answer is read in its charset", async () => {
  expect(await outcomeOf(POLISH, 'application/json; charset=windows-1250')).toMatchObject({
    kind: 'done',
    data: { city: 'Łódź' },
  });
});

test.each([
  ['application/json', /not valid UTF-8/],
  ['application/json; charset=klingon', /"klingon" is not a supported encoding/],
])(
  'an answer that cannot be read as %s fails the hook, so nothing garbled is stored',
  async (type, cause) => {
    expect(await outcomeOf(POLISH, type)).toEqual({ kind: 'failed', error: expect.stringMatching(cause) });
  },
);

test('an answer that names no event may hold any bytes', async () => {
  expect(await outcomeOf('{"city": "\xa3"}', 'application/json')).toMatchObject({
    kind: 'done',
    event: 'ok',
  });
});
