import { isSealed, MASK, quote, type Secrets } from '../../../kit/index.js';
import { type Patch, segmentsOf } from './json-patch.js';
import { isObject, type Json } from './values.js';

const SECRET_KEY =
  /password|passwd|passphrase|pswd|adminpass|_pass$|secret|token|private_key|encrypted_key|sslkey|configdrive|^image_url$/i;

/** As people type them, unescaped: the user may hold an @, and the password a / or #. A port is no password. */
const URL_WITH_PASSWORD = /^\s*[a-z][\w+.-]{0,30}:\/\/[^/?#:[]*:(?!\d+[/?#])[^@]*@/i;

const SIGNED_URL = /^\s*[a-z][\w+.-]{0,30}:\/\/[^?]*\?./i;

export const isSecretKey = (key: string): boolean => SECRET_KEY.test(key);

/**
 * A copy of `value` with everything under a secret key sealed, and every URL that holds a password.
 * A firmware image's query may be its key.
 * `path` holds the keys that lead to it.
 * The mask is left as it is, for `restoreMasked`. So is a flag: it would come back as text, and "false" is true
 * to an agent.
 */
export function sealWithin(
  secrets: Pick<Secrets, 'seal'>,
  value: unknown,
  path: readonly string[] = [],
): unknown {
  if (value == null || value === MASK || typeof value === 'boolean') return value;
  const isLeaf = typeof value !== 'object' || path.at(-1) === 'configdrive';
  if (isLeaf) {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    // A BMC address with credentials is refused, for which it has to stay readable.
    const isSecret =
      path.some(isSecretKey) ||
      (URL_WITH_PASSWORD.test(text) && path[0] !== 'redfish_address') ||
      (path.slice(-2).join() === 'settings,url' && SIGNED_URL.test(text));
    return isSecret ? secrets.seal(text) : value;
  }
  if (Array.isArray(value)) return value.map((item) => sealWithin(secrets, item, path));
  // A BIOS setting is written {name, value}, so there the name is the key.
  const { name } = value as Json;
  const keyOf = (key: string): string =>
    key === 'value' && typeof name === 'string' && isSecretKey(name) ? name : key;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, sealWithin(secrets, item, [...path, keyOf(key)])]),
  );
}

/** Seals the secrets inside the named fields of a new resource. */
export function sealFields<Data extends Json>(secrets: Secrets, data: Data, fields: readonly string[]): Data {
  return { ...data, ...Object.fromEntries(fields.map((field) => [field, sealWithin(secrets, data[field])])) };
}

/** Seals the secrets in the steps and the image that come with a provision verb. */
export function sealSteps(options: unknown, seal: (secret: string) => string): unknown {
  if (!isObject(options)) return options;
  return Object.fromEntries(
    Object.entries(options).map(([name, value]) => [
      name,
      name.endsWith('_steps') || name === 'image' ? sealWithin({ seal }, value) : value,
    ]),
  );
}

/** Seals the secrets that a patch writes to the named fields, whether its path or its value holds the key. */
export function sealPatch(secrets: Secrets, patch: Patch, fields: readonly string[]): Patch {
  return patch.map((operation) => {
    if (operation.op === 'remove') return { op: operation.op, path: operation.path };
    const [field = '', ...path] = segmentsOf(operation);
    return fields.includes(field)
      ? { ...operation, value: sealWithin(secrets, operation.value, path) }
      : operation;
  });
}

/** A client that writes back what it read sends the mask, and means the secret to stay as it is. */
export function restoreMasked<Data extends Json>(
  data: Data,
  stored: Json | undefined,
  fields: readonly string[],
  refuse: (fault: string) => never,
): Data {
  function restore(value: unknown, old: unknown, path: readonly string[]): unknown {
    if (value === MASK && (isSealed(old) || path.slice(1).some(isSecretKey))) {
      return (
        old ??
        refuse(`${quote(path.join('.'))} is ${MASK}, the mask that hides a secret. Send the secret itself.`)
      );
    }
    const inner = (key: string | number): unknown =>
      typeof old === 'object' && old !== null && Object.hasOwn(old, key) ? (old as Json)[key] : undefined;
    if (Array.isArray(value)) return value.map((item, index) => restore(item, inner(index), path));
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, restore(item, inner(key), [...path, key])]),
    );
  }
  const restored = fields.map((field) => [field, restore(data[field], stored?.[field], [field])]);
  return { ...data, ...Object.fromEntries(restored) };
}
