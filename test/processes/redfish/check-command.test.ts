import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { createCertificate } from '../../../src/products/ironic/redfish/emulator/index.js';
import { bench } from '../../support/redfish/bench.js';

const MAIN = resolve(import.meta.dirname, '../../../dist/src/cli/main.js');
const PASSWORD = 'pässword 1';

function check(
  args: string[],
  env: Record<string, string> = { STATEHOUSE_BMC_PASSWORD: PASSWORD },
  input: string | Buffer = '',
) {
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((done) => {
    const child = execFile(
      process.execPath,
      [MAIN, 'bmc', 'check', '-u', 'admin', ...args],
      { env },
      (_, stdout, stderr) => done({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin!.on('error', () => {}).end(input);
  });
}

test('a usable BMC gets a table and exit code 0, and no write', async () => {
  const { server } = await bench({
    password: PASSWORD,
    quirks: ['no-continuous', 'sessions-only'],
    identity: { model: 'X\u001b[2J' },
  });
  const { code, stdout } = await check([server.address, '--image', 'http://images.example/a.iso?sig=1']);
  expect(stdout).toMatch(/^virtual media +ok +CD slots: Cd$/m);
  expect(stdout).toMatch(/^boot override +warning .*one boot only$/m);
  expect(stdout).toMatch(/^image URL +warning .*plain URL$/m);
  expect(stdout).not.toContain('\u001b');
  expect([code, server.writes, server.openSessions]).toEqual([0, [], 0]);
});

test('one that cannot deploy gets exit code 4, with the reason in JSON', async () => {
  const { server } = await bench({ password: PASSWORD, quirks: ['no-media', 'two-systems'] });
  const unnamed = await check([server.address]);
  expect([unnamed.code, unnamed.stdout]).toEqual([4, expect.stringContaining('set --system-id to one of')]);

  const { code, stdout } = await check([server.address, '--json', '--system-id', '1']);
  const report = JSON.parse(stdout);
  expect([code, report.deploy, report.hardware.macs]).toEqual([4, 'blocked', server.macs]);
  expect(report.findings.filter(({ status }: any) => status === 'failed')).toMatchObject([
    { cause: 'no-media-slot' },
  ]);
});

test('an untrusted certificate gets exit code 6 and a wrong password 5; the password can come on stdin', async () => {
  const tls = await createCertificate();
  const { server } = await bench({ password: PASSWORD }, {}, { tls });
  const [untrusted, wrong, utf8, utf16] = await Promise.all([
    check([server.address]),
    check([server.address, '-k'], { STATEHOUSE_BMC_PASSWORD: 'not-it' }),
    check([server.address, '-k', '--password-stdin'], {}, `\uFEFF${PASSWORD}\r\n`),
    check(
      [server.address, `--ca=${tls.cert}`, '--password-stdin'],
      {},
      Buffer.from(`\uFEFF${PASSWORD}\r\n`, 'utf16le'),
    ),
  ]);
  expect(untrusted).toMatchObject({ code: 6, stdout: expect.stringMatching(/self-signed.*--insecure/) });
  expect(wrong).toMatchObject({ code: 5, stdout: expect.stringMatching(/wrong user name or password/) });
  expect([utf8.code, utf16.code]).toEqual([0, 0]);
});

test('bad usage gets exit code 2, and nothing is sent', async () => {
  const { server } = await bench();
  expect(await check([server.address], {})).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('No password'),
  });
  expect(await check([server.address, '--timeout', 'soon'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--timeout must be a number of seconds'),
  });
  expect(server.requests).toEqual([]);
});
