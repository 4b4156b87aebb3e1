// Stands in for a payment provider and a mailer, which know nothing of Statehouse.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const { SHOP_PORT = 7072 } = process.env;
const answers = new Map();
let charges = 0;

async function handle(path, body) {
  if (path !== '/charges') {
    console.log(path === '/reminders' ? `Reminded of ${body.order}` : `Refunded ${path.split('/')[2]}`);
    return [200, {}];
  }
  if (body.card === 'empty') {
    console.log('Declined a card');
    return [402, { error: 'insufficient funds' }];
  }
  const id = `ch_${++charges}`;
  console.log(`Charged ${body.cents} cents as ${id}`);
  await sleep(2000);
  return [201, { id }];
}

const server = createServer(async (request, response) => {
  // As a real provider does, it gives a repeated call its first answer.
  const key = request.headers['idempotency-key'];
  const body = JSON.parse((await text(request)) || '{}');
  if (!answers.has(key)) answers.set(key, handle(request.url, body));
  const [status, answer] = await answers.get(key);
  response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(answer));
});

server.listen(Number(SHOP_PORT), '127.0.0.1', () => {
  console.log(`The shop is listening on http://127.0.0.1:${server.address().port}`);
});
