// Stands in for three providers. A database takes a while, and the domain taken.example is refused.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const { CLOUD_PORT = 7072 } = process.env;
const answers = new Map();

async function create(kind, { domain }) {
  if (kind === 'zones' && domain === 'taken.example') {
    await sleep(1000);
    return [409, { error: 'that domain is taken' }];
  }
  const id = `${kind}-${domain}`;
  console.log(`Created ${id}`);
  if (kind === 'databases') await sleep(3000);
  return [201, { id }];
}

const server = createServer(async (request, response) => {
  const [, kind, id] = request.url.split('/');
  if (request.method === 'DELETE') {
    console.log(`Deleted ${id}`);
    response.writeHead(204).end();
    return;
  }
  // A repeated call gets its first answer.
  const key = request.headers['idempotency-key'];
  const body = await json(request);
  if (!answers.has(key)) answers.set(key, create(kind, body));
  const [status, answer] = await answers.get(key);
  response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(answer));
});

server.listen(Number(CLOUD_PORT), '127.0.0.1', () => {
  console.log(`The cloud is listening on http://127.0.0.1:${server.address().port}`);
});
