import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, spawnHost } from '../../support/host/process.js';
import { folderForTest } from '../../support/host/service.js';

const entry = fileURLToPath(new URL('logging-app.mjs', import.meta.url));

async function serveOnce(level: string) {
  const data = folderForTest();
  const script = `
    import { serve } from '${new URL('../../../dist/src/host/serve.js', import.meta.url)}';
    await serve(${JSON.stringify({ port: 0, data, entry })});`;
  const host = spawnHost(['--input-type=module', '--eval', script], { STATEHOUSE_LOG_LEVEL: level });
  onTestFinished(() => void host.child.kill());
  let stderr = '';
  host.child.stderr!.on('data', (text) => (stderr += text));
  await host.ready;
  await host.end('SIGTERM');
  const lines = host.output().trim().split('\n');
  return {
    stderr,
    lines: lines.filter((line) => !line.includes('listening')).map((line) => JSON.parse(line)),
  };
}

test("the host's lines and the app's are JSON on standard output, from the level that is set", async () => {
  const time = expect.any(String);
  expect(await serveOnce('warn')).toEqual({
    stderr: '',
    lines: [
      { time, level: 'warn', message: 'A warning from the context' },
      { time, level: 'error', message: 'An error from the app' },
      { time, level: 'error', message: 'A promise failed, and nothing handled it.', error: 'forgotten' },
    ],
  });
});

test('`silent` silences the host too', async () => {
  expect(await serveOnce('silent')).toEqual({ stderr: '', lines: [] });
});

test('a worker refuses a level that does not exist', async () => {
  const service = createServer((_, response) => response.writeHead(400).end());
  await once(service.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void service.close());
  const worker = spawnHost([CLI, 'worker', '--folder', folderForTest()], {
    STATEHOUSE_LOG_LEVEL: 'loud',
    STATEHOUSE_URL: `http://127.0.0.1:${(service.address() as AddressInfo).port}`,
  });
  onTestFinished(() => void worker.child.kill());
  expect(await worker.exited).toBe(1);
  expect(worker.output()).toMatch(/^statehouse: Bad settings\. STATEHOUSE_LOG_LEVEL/);
});
