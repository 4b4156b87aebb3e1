import { X509Certificate } from 'node:crypto';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import type { TlsOptions } from '../../../kit/index.js';
import type { RedfishDriverInfo } from './driver-info.js';
import { BmcError } from './errors.js';

const MAX_FILE_BYTES = 1024 * 1024;

export async function tlsOptionsFor(info: RedfishDriverInfo): Promise<TlsOptions> {
  const verify = info.redfish_verify_ca ?? true;
  const base = { minVersion: info.redfish_tls_minimum_version, ciphers: info.redfish_tls_ciphers };
  if (typeof verify === 'boolean') return { ...base, insecure: !verify };

  const inline = verify.includes('-----BEGIN');
  const certificates = inline ? fromPem(verify) : await fromPath(verify).catch(() => []);
  if (certificates.length > 0) return { ...base, ca: certificates.join('') };
  const fault = inline ? 'holds no valid certificate' : `is "${verify}", where no certificate can be read`;
  throw new BmcError('settings', `redfish_verify_ca ${fault}; give true, false, a CA file or PEM text`);
}

async function fromPath(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return fromFile(path);
  const names = (await readdir(path)).filter((name) => /\.(pem|crt|cer|\d)$/i.test(name));
  // One that cannot be read, such as a dangling link, must not hide the others.
  return (await Promise.all(names.map((name) => fromFile(join(path, name)).catch(() => [])))).flat();
}

async function fromFile(path: string): Promise<string[]> {
  const file = await stat(path);
  if (!file.isFile() || file.size > MAX_FILE_BYTES) return [];
  const bytes = await readFile(path);
  // PEM blocks are ASCII, so bytes that do not decode are in a comment, or the file is DER.
  const pem = fromPem(legacyHookDecode(bytes));
  return pem.length > 0 ? pem : fromDer(bytes);
}

/** Rebuilds each block, since pasting through JSON or a spreadsheet mangles its line breaks. */
function fromPem(text: string): string[] {
  const blocks = text.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g);
  return [...blocks].flatMap(([, body = '']) => fromDer(Buffer.from(body.replace(/\\[rn]/g, ''), 'base64')));
}

function fromDer(bytes: Buffer): string[] {
  try {
    return [new X509Certificate(bytes).toString()];
  } catch {
    return [];
  }
}
