import { createServer } from 'node:http';

// A webhook's endpoint that does nothing. Run as `endpoint.ts PORT`.

createServer((request, response) => request.resume().on('end', () => response.writeHead(204).end())).listen(
  Number(process.argv[2]),
  '127.0.0.1',
);
