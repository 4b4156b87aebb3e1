import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';

export const MASK = '******';

const PREFIX = 'sealed:v1:';
const SEALED = /sealed:v1:([0-9a-f]{8}):([\w-]{38,})/;
const WHOLLY_SEALED = new RegExp(`^${SEALED.source}$`);
const EVERY_SEALED = new RegExp(SEALED.source, 'g');
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Where an event's data holds secrets, as its definition says. */
interface SecretPlaces {
  readonly secrets?: readonly string[];
  readonly sealNested?: (data: unknown, seal: (secret: string) => string) => unknown;
}

/** Encrypts secrets with AES-256-GCM into text that names its key. The first key seals; all keys open. */
export class Secrets {
  readonly #keys: ReadonlyMap<string, Buffer>;
  readonly #active: Buffer;

  constructor(keys: readonly [Buffer, ...Buffer[]]) {
    this.#keys = new Map(keys.map((key) => [idOf(key), key]));
    this.#active = keys[0];
  }

  seal(plain: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#active, nonce);
    const box = Buffer.concat([nonce, cipher.update(plain, 'utf8'), cipher.final(), cipher.getAuthTag()]);
    return `${PREFIX}${idOf(this.#active)}:${box.toString('base64url')}`;
  }

  open(sealed: string): string {
    const [, keyId, encoded] = WHOLLY_SEALED.exec(sealed) ?? [];
    if (!keyId || !encoded) throw new Error('The value is not a sealed secret');
    const key = this.#keys.get(keyId);
    if (!key)
      throw new Error(
        `The secret was sealed with the key ${keyId}, which STATEHOUSE_ENCRYPTION_KEY does not hold`,
      );
    const box = Buffer.from(encoded, 'base64url');
    const decipher = createDecipheriv('aes-256-gcm', key, box.subarray(0, NONCE_BYTES));
    decipher.setAuthTag(box.subarray(-TAG_BYTES));
    return Buffer.concat([
      decipher.update(box.subarray(NONCE_BYTES, -TAG_BYTES)),
      decipher.final(),
    ]).toString();
  }

  /** A copy of an object with the named text fields sealed. Anything else is returned as it is. */
  sealFields(data: unknown, fields: readonly string[] = []): unknown {
    if (fields.length === 0 || typeof data !== 'object' || data === null || Array.isArray(data)) return data;
    return Object.fromEntries(
      Object.entries(data).map(([field, value]) => [
        field,
        fields.includes(field) && value != null && !isSealed(value)
          ? this.seal(typeof value === 'string' ? value : JSON.stringify(value))
          : value,
      ]),
    );
  }

  /** An event's data with the secrets that its definition names sealed. */
  sealEvent(data: unknown, { secrets, sealNested }: SecretPlaces = {}): unknown {
    const sealed = this.sealFields(data, secrets);
    return sealNested ? sealNested(sealed, (text) => (isSealed(text) ? text : this.seal(text))) : sealed;
  }

  /** Seals again, with the first key, every secret in `text` that has another. Throws if one cannot be opened. */
  reseal(text: string): string {
    const active = idOf(this.#active);
    return text.replace(EVERY_SEALED, (sealed, keyId) =>
      keyId === active ? sealed : this.seal(this.open(sealed)),
    );
  }
}

export function isSealed(value: unknown): value is string {
  return typeof value === 'string' && WHOLLY_SEALED.test(value);
}

/** Masks every sealed secret in a text, such as a JSON document. */
export function maskSealed(text: string): string {
  return text.includes(PREFIX) ? text.replace(EVERY_SEALED, MASK) : text;
}

function idOf(key: Buffer): string {
  return createHash('sha256').update(key).digest('hex').slice(0, 8);
}
