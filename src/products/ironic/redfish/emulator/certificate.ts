export interface Certificate {
  cert: string;
  key: string;
}

export interface CertificateOptions {
  /** Default 127.0.0.1. */
  ip?: string;
  /** Default: self-signed, as most BMCs are. */
  issuer?: Certificate;
  expired?: boolean;
}

const DAY_MS = 86_400_000;
let issued = 0;

/** A throwaway certificate and key, for `startEmulator({ tls })`. */
export async function createCertificate(options: CertificateOptions = {}): Promise<Certificate> {
  const { generate } = await import('selfsigned');
  const pair = await generate([{ name: 'commonName', value: `Emulator ${++issued}` }], {
    keyType: 'ec',
    algorithm: 'sha256',
    ca: options.issuer,
    notBeforeDate: new Date(Date.now() - 2 * DAY_MS),
    notAfterDate: new Date(Date.now() + (options.expired ? -1 : 30) * DAY_MS),
    extensions: [
      { name: 'basicConstraints', cA: !options.issuer },
      { name: 'subjectAltName', altNames: [{ type: 7, ip: options.ip ?? '127.0.0.1' }] },
    ],
  });
  return { cert: pair.cert, key: pair.private };
}
