import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { Agent, request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { startEngine } from '../../support/embedded-engine.js';
import { CLI } from '../../support/host/process.js';
import { folderForTest, refusal } from '../../support/host/service.js';
import { runCli } from '../../support/machines/cli.js';

async function identity() {
  const extensions = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }];
  const pems = await generate([{ name: 'commonName', value: 'statehouse' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions,
  } as any);
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(folderForTest(), name)) as [string, string];
  writeFileSync(cert, pems.cert);
  writeFileSync(key, pems.private);
  return { cert, key };
}

test('the host serves TLS, its links say https, and a client that does not trust it is told how to', async () => {
  const { cert, key } = await identity();
  const service = await startEngine({ command: [CLI, 'serve', '--tls-cert', cert, '--tls-key', key] });
  onTestFinished(service.stop);
  const list = (env) => runCli(['list'], { env: { STATEHOUSE_URL: service.url, ...env } });
  expect(await list({ NODE_EXTRA_CA_CERTS: cert })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('ironic-node'),
  });
  expect(await list({})).toMatchObject({ code: 6, stderr: expect.stringContaining('NODE_EXTRA_CA_CERTS') });
  const dispatcher = new Agent({ connect: { ca: readFileSync(cert) } });
  expect(await (await request(`${service.url}/v1`, { dispatcher })).body.text()).toContain(
    `"${service.url}/v1`,
  );
  expect(service.url).toMatch(/^https:/);
});

test('a certificate without its key, or with another, stops the start', async () => {
  const [one, other] = await Promise.all([identity(), identity()]);
  const causeOf = (...flags: string[]) =>
    refusal(['--data', folderForTest(), '--tls-cert', one.cert, ...flags]);
  expect(await causeOf()).toContain('needs both');
  expect(await causeOf('--tls-key', other.key)).toContain("not this certificate's");
  expect(await causeOf('--tls-key', `${one.key}.missing`)).toContain('no such file');
});
