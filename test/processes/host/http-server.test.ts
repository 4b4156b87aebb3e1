import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { MAX_BODY_BYTES } from '../../../src/base/limits.js';
import { MAX_BUFFERED_BYTES, MAX_OPEN_REQUESTS } from '../../../src/host/http-server.js';
import { type SmallApp, startSmallApp } from '../../support/host/small-app.js';
import { eventually } from '../../support/service.js';

let app: SmallApp;
beforeAll(async () => {
  app = await startSmallApp();
});
afterAll(() => app.stop());

function send(bytes: string): Socket {
  const socket = connect(Number(new URL(app.url).port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  socket.write(bytes);
  return socket;
}

const post = (path: string, body: string, length = body.length) =>
  `POST ${path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${length}\r\n\r\n${body}`;

const answerTo = async (bytes: string) => String((await once(send(bytes), 'data'))[0]);

/** Resolves once the oldest of these uploads have been turned away, and a new one has got in. */
async function makeRoom(sockets: Socket[]) {
  const [answer] = await Promise.any(sockets.map((socket) => once(socket, 'data')));
  expect(String(answer)).toMatch(/^HTTP\/1.1 503.*retry-after: 1/s);
  expect((await app.get('/health')).status).toBe(200);
  await eventually(async () =>
    expect((await app.post('/size', 'x'.repeat(MAX_BODY_BYTES))).status).toBe(200),
  );
}

test('a body is cut one byte past the limit, and answered before the rest arrives', async () => {
  expect((await app.post('/size', 'x'.repeat(MAX_BODY_BYTES))).body.size).toBe(MAX_BODY_BYTES);
  expect((await app.post('/size', 'x'.repeat(20 * MAX_BODY_BYTES))).body.size).toBe(MAX_BODY_BYTES + 1);
  expect(await answerTo(post('/size', 'x'.repeat(2 * MAX_BODY_BYTES), 10 ** 12))).toMatch(/^HTTP\/1.1 200/);
});

test.each([
  ['GET /health HTTP/1.1\r\nHost: a b', 400],
  ['GET /health HTTP/1.1\r\nHost: user@localhost', 400],
  ['GET /health HTTP/1.1\r\nHost: localhost:99999', 400],
  ['OPTIONS * HTTP/1.1\r\nHost: localhost', 400],
  ['TRACE /health HTTP/1.1\r\nHost: localhost', 405],
  ['GET /health HTTP/1.0', 200],
  ['HEAD /health?%zz=%00 HTTP/1.1\r\nHost: [::1]:80\r\nSet-Cookie: a\r\nX-Name: é\r\n__proto__: x', 200],
])('%j gets %d', async (head, status) => {
  expect(await answerTo(`${head}\r\n\r\n`)).toMatch(new RegExp(`^HTTP/1.1 ${status}`));
});

test('a body in chunks arrives, and the log says that it would not on Azure', async () => {
  const answer = await fetch(`${app.url}/size`, {
    method: 'POST',
    body: new Blob(['abc']).stream(),
    duplex: 'half',
  });
  expect(await answer.json()).toMatchObject({ size: 3 });
  await eventually(() => expect(app.logs()).toContain('Azure would answer 411'));
});

test('large uploads that have stalled make room for new ones', async () => {
  const upload = post('/size', 'x'.repeat(MAX_BODY_BYTES - 1), MAX_BODY_BYTES);
  await makeRoom(Array.from({ length: MAX_BUFFERED_BYTES / MAX_BODY_BYTES + 1 }, () => send(upload)));
});

test('so do many that have sent nothing', async () => {
  await makeRoom(Array.from({ length: MAX_OPEN_REQUESTS + 5 }, () => send(post('/size', '', 1))));
});

test('SIGTERM lets a request finish, and is not held by one that waits or by a hung activity', async () => {
  const own = await startSmallApp();
  onTestFinished(own.stop);
  await own.call('start', [{ work: { name: 'hung', until: 'never' } }]);
  const waiting = own.post('/call', ['hold', 'never']);
  const slow = connect(Number(new URL(own.url).port), '127.0.0.1');
  slow.write(post('/size', 'x', 2));
  await eventually(async () =>
    expect(await own.call('seen')).toMatchObject({ held: 1, activities: { hung: 1 } }),
  );

  const exited = own.process().end('SIGTERM');
  await eventually(() => expect(own.get('/health')).rejects.toThrow());
  slow.write('x');
  expect(String((await once(slow, 'data'))[0])).toMatch(/^HTTP\/1.1 200/);
  expect((await waiting).status).toBe(503);
  expect(await exited).toBe(0);

  await own.restart();
  await eventually(async () => expect((await own.call('seen')).activities).toEqual({ hung: 1 }));
});
