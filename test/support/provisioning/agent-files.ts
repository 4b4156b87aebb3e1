import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, statSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

/** A web server for the agent's files. Each is given as bytes, or as the path of a file. */
export async function serveFiles(files: Record<string, Buffer | string>) {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    const name = request.url!.slice(1).replace(/\?.*/, '');
    const file = files[name];
    requests.push(name);
    if (file === undefined) return void response.writeHead(404).end();
    const isPath = typeof file === 'string';
    response.writeHead(200, {
      'content-type': name.endsWith('.html') ? 'text/html' : 'application/octet-stream',
      'content-length': isPath ? statSync(file).size : file.length,
      etag: `"${isPath ? statSync(file).mtimeMs : file.toString('hex', 0, 8)}"`,
    });
    if (isPath) createReadStream(file).pipe(response);
    else response.end(file);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  function close() {
    server.close();
    server.closeAllConnections();
  }
  return { files, requests, port, close, urlOf: (name: string) => `http://127.0.0.1:${port}/${name}` };
}

export type FileServer = Awaited<ReturnType<typeof serveFiles>>;

/** Stand-ins, which only an emulated agent boots. */
export const madeUpFiles = () => ({
  kernel: randomBytes(70_001),
  ramdisk: randomBytes(900_003),
  esp: randomBytes(40_960),
  isolinux: randomBytes(38_912),
  ldlinux: randomBytes(5000),
});

export const agentInfo = ({ urlOf }: FileServer) => ({
  deploy_iso: undefined,
  deploy_kernel: urlOf('kernel'),
  deploy_ramdisk: urlOf('ramdisk'),
  bootloader: urlOf('esp'),
});
