import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import { messageOf } from '../base/errors.js';

export interface TlsIdentity {
  readonly cert: Buffer;
  readonly key: Buffer;
}

/** Undefined if neither file is named. Throws unless they are a certificate and its key. */
export async function readTlsIdentity(
  certFile: string | undefined,
  keyFile: string | undefined,
): Promise<TlsIdentity | undefined> {
  if (certFile === undefined && keyFile === undefined) return undefined;
  if (certFile === undefined || keyFile === undefined)
    throw new Error('TLS needs both --tls-cert and --tls-key.');
  try {
    const identity = { cert: await readFile(certFile), key: await readFile(keyFile) };
    if (!new X509Certificate(identity.cert).checkPrivateKey(createPrivateKey(identity.key)))
      throw new Error("the key is not this certificate's");
    createSecureContext(identity);
    return identity;
  } catch (error) {
    throw new Error(
      `Cannot serve TLS with the certificate ${certFile} and the key ${keyFile}: ${messageOf(error)}. Both must be PEM, the key with no passphrase.`,
    );
  }
}
