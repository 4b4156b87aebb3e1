import { createHash, createHmac, randomBytes } from 'node:crypto';
import { decrypt, encrypt } from './cipher.js';

export const MASK = '******';

const PREFIX = 'sealed:v1:';
const SEALED = /sealed:v1:([0-9a-f]{8}):([\w-]{38,})/;
const WHOLLY_SEALED = new RegExp(`^${SEALED.source}$`);
const EVERY_SEALED = new RegExp(SEALED.source, 'g');
const KEY_ID_LENGTH = 8;

/**
 * The keys that this process knows, by id. Null is one that the data was once sealed with, and that is gone.
 * Users' text can have the shape of a sealed secret, and only a key tells the two apart.
 */
const knownKeys = new Map<string, Buffer | null>();

/** The service's own fault, which no instance is charged for. */
export class MissingKeyError extends Error {
  override readonly name = 'MissingKeyError';

  constructor(keyId: string) {
    super(`The secret was sealed with the key ${keyId}, which STATEHOUSE_ENCRYPTION_KEY does not hold`);
  }
}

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
    for (const [id, key] of this.#keys) knownKeys.set(id, key);
  }

  /** The first is the one that seals. */
  get keyIds(): string[] {
    return [...this.#keys.keys()];
  }

  /** What these keys sealed is still masked, though it cannot be opened. */
  recogniseRetired(keyIds: readonly string[]): void {
    for (const id of keyIds) if (!knownKeys.has(id)) knownKeys.set(id, null);
  }

  seal(plain: string): string {
    return `${PREFIX}${idOf(this.#active)}:${encrypt(this.#active, plain)}`;
  }

  open(sealed: string): string {
    const [, keyId, encoded] = WHOLLY_SEALED.exec(sealed) ?? [];
    if (!keyId || !encoded) throw new Error('The value is not a sealed secret');
    const key = this.#keys.get(keyId);
    if (!key) throw new MissingKeyError(keyId);
    const plain = decrypt(key, encoded);
    if (plain === undefined) throw new Error('The sealed secret is damaged');
    return plain;
  }

  /** The secrets in a text, opened. */
  openAll(text: string): string[] {
    return (text.match(EVERY_SEALED) ?? []).filter(isSealed).map((sealed) => this.open(sealed));
  }

  /** A short signature that names its key. */
  sign(text: string): string {
    return signature(this.#active, text);
  }

  /** Undefined if the key that it names is not held. */
  verify(text: string, signed: string): boolean | undefined {
    const key = this.#keys.get(signed.slice(0, KEY_ID_LENGTH));
    return key && signature(key, text) === signed;
  }

  /** For the `answerKey` of an instance. */
  newKey(): string {
    return randomBytes(32).toString('base64url');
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
      keyId === active || !isSealed(sealed) ? sealed : this.seal(this.open(sealed)),
    );
  }
}

/** True only for what one of the service's keys has sealed. */
export function isSealed(value: unknown): value is string {
  const [, keyId = '', encoded = ''] = (typeof value === 'string' && WHOLLY_SEALED.exec(value)) || [];
  const key = knownKeys.get(keyId);
  return key === null || (key !== undefined && decrypt(key, encoded) !== undefined);
}

/** Masks every sealed secret in a text, such as a JSON document. */
export function maskSealed(text: string): string {
  return text.includes(PREFIX)
    ? text.replace(EVERY_SEALED, (found) => (isSealed(found) ? MASK : found))
    : text;
}

/** The key id of everything in a text that has the shape of a sealed secret. */
export function keyIdsIn(text: string): string[] {
  return [...text.matchAll(EVERY_SEALED)].map(([, keyId]) => keyId as string);
}

export function idOf(key: Buffer): string {
  return createHash('sha256').update(key).digest('hex').slice(0, KEY_ID_LENGTH);
}

function signature(key: Buffer, text: string): string {
  return idOf(key) + createHmac('sha256', key).update(text).digest('hex').slice(0, 16);
}
