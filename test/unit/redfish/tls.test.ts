import { X509Certificate } from 'node:crypto';
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { createCertificate } from '../../../src/products/ironic/redfish/emulator/index.js';
import { BOOTED_ONCE, bench, driver, outbound, redirector } from '../../support/redfish/bench.js';

const selfSigned = await createCertificate();
const authority = await createCertificate({ ip: '127.0.0.9' });
const issued = await createCertificate({ issuer: authority });

const folder = mkdtempSync(join(tmpdir(), 'statehouse-ca-'));
afterAll(() => rmSync(folder, { recursive: true }));
symlinkSync('removed.pem', join(folder, 'dangling.0'));

function saved(name: string, content: string | Buffer) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const read = async (driverInfo: object, tls: object = issued) =>
  (await bench({}, { ...driverInfo }, { tls })).call((bmc) => bmc.readState());

describe('27. certificates', () => {
  test('a self-signed one is refused before any credential is sent, and an opt-out is for one node', async () => {
    const { server, deploy } = await bench({}, {}, { tls: selfSigned });
    const refusal = {
      kind: 'certificate',
      transient: false,
      message: expect.stringMatching(/self-signed.*redfish_verify_ca/),
    };
    await expect(deploy()).rejects.toMatchObject(refusal);
    expect(server.requests).toEqual([]);
    await driver({ ...server.driverInfo, redfish_verify_ca: 'False' }).deploy();
    expect(server.boots).toEqual(BOOTED_ONCE);
    await expect(deploy()).rejects.toMatchObject(refusal);
  });

  test.each([
    ['PEM text', authority.cert],
    ['PEM text on one line', authority.cert.replaceAll('\n', ' ')],
    ['PEM text with escaped line breaks', authority.cert.replaceAll('\n', '\\n')],
    [
      'a bundle saved on Windows',
      saved('a.pem', `\uFEFF${selfSigned.cert}\n${authority.cert}`.replaceAll('\n', '\r\n')),
    ],
    ['a UTF-16 file', saved('b.pem', Buffer.from(`\uFEFF${authority.cert}`, 'utf16le'))],
    ['a DER file', saved('c.cer', new X509Certificate(authority.cert).raw)],
    ['a folder, even one with a dangling link', folder],
    ["the BMC's own certificate", issued.cert],
  ])('a CA is taken as %s', async (_, redfish_verify_ca) => {
    expect((await read({ redfish_verify_ca })).power).toBe('off');
  });

  test('a wrong CA, a wrong name and an old certificate are each named', async () => {
    await expect(read({ redfish_verify_ca: selfSigned.cert })).rejects.toThrow(
      /authority that is not trusted/,
    );
    await expect(read({ redfish_verify_ca: authority.cert }, authority)).rejects.toThrow(/another name/);
    const old = await createCertificate({ expired: true });
    await expect(read({ redfish_verify_ca: old.cert }, old)).rejects.toThrow(/has expired/);
  });

  test.each([join(folder, 'missing.pem'), saved('notes.txt', 'hello'), '-----BEGIN CERTIFICATE-----'])(
    'a CA that cannot be read is refused',
    async (redfish_verify_ca) => {
      await expect(read({ redfish_verify_ca })).rejects.toMatchObject({ kind: 'settings' });
    },
  );

  test('the minimum version and the ciphers are applied', async () => {
    const old = { ...issued, maxVersion: 'TLSv1.2' };
    const lax = { redfish_verify_ca: false };
    expect((await read({ ...lax, redfish_tls_minimum_version: '1.2' }, old)).power).toBe('off');
    for (const strict of [
      { redfish_tls_minimum_version: '1.3' },
      { redfish_tls_ciphers: 'AES128-SHA' },
      { redfish_tls_ciphers: 'nonsense' },
    ]) {
      await expect(read({ ...lax, ...strict }, old)).rejects.toThrow(/TLS handshake/);
    }
  });
});

test('a pinned certificate is trusted under any name, and one that it signed is not', async () => {
  const request = async (tls: object) =>
    outbound.request({
      url: `${(await bench({}, {}, { tls })).server.address}/redfish/v1`,
      tls: { pinned: authority.cert },
    });
  expect((await request(authority)).status).toBe(200);
  await expect(request(issued)).rejects.toThrow(/is not the pinned one/);
  await expect(request(selfSigned)).rejects.toMatchObject({ kind: 'certificate' });
});

test('a pinned certificate is trusted whatever its dates, as from an agent whose clock is off', async () => {
  const tls = await createCertificate({ expired: true });
  const url = `${(await bench({}, {}, { tls })).server.address}/redfish/v1`;
  expect((await outbound.request({ url, tls: { pinned: tls.cert } })).status).toBe(200);
  await expect(outbound.request({ url, tls: { ca: tls.cert } })).rejects.toThrow(/has expired/);
});

test('a redirect may go up to HTTPS, but not down to HTTP', async () => {
  const secure = (await bench({}, {}, { tls: selfSigned })).server;
  const plain = (await bench()).server;
  const get = (origin: string) =>
    outbound.request({ url: `${origin}/redfish/v1`, tls: { ca: selfSigned.cert } });
  expect((await get(await redirector(secure.address))).status).toBe(200);
  await expect(get(await redirector(plain.address, selfSigned))).rejects.toThrow(/redirected to http:/);
  expect(plain.requests).toEqual([]);
});
