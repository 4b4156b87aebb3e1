import { createHash, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import { listText } from '../../base/env.js';
import { machineNameFault } from '../../core/value-faults.js';
import { type Grant, type Principal, ROLES } from '../../kit/roles.js';

export type Identity = Pick<Principal, 'name' | 'grants'>;

export interface Credential extends Identity {
  readonly secretHash: Buffer;
}

/** A role, perhaps with machines, each after a slash: `sender/order/invoice`. Undefined for anything else. */
export function grantIn(text: string): Grant | undefined {
  const [first, ...machines] = text.split('/').map((part) => part.trim());
  const role = z.enum(ROLES).safeParse(first?.toLowerCase()).data;
  if (!role || machines.some(machineNameFault)) return undefined;
  return machines.length > 0 ? { role, machines } : { role };
}

/** `name:role:secret`, separated by commas. No message repeats an entry, since it may hold a secret. */
export const credentialsText = listText.transform((entries, context) => {
  const credentials: Credential[] = [];
  for (const [index, entry] of entries.entries()) {
    const [, name, roleText = '', secret] = /^([^:]+?)\s*:([^:]+):\s*(.+)$/.exec(entry) ?? [];
    const grant = grantIn(roleText);
    if (!name || !grant || !secret) {
      context.addIssue(
        `entry ${index + 1} must be name:role:secret, with the role ${ROLES.join(', ')}. Machines may follow the role, each after a slash: sender/order/invoice`,
      );
    } else if (credentials.some(({ secretHash }) => secretHash.equals(hashOf(secret)))) {
      context.addIssue(
        `entry ${index + 1} has the secret of an earlier one, so a bearer token would name both`,
      );
    } else credentials.push({ name, grants: [grant], secretHash: hashOf(secret) });
  }
  return credentials;
});

/** Accepts HTTP Basic with a name and its secret, or the secret alone as a bearer token. */
export function authenticate(
  credentials: readonly Credential[],
  authorization: string,
): Identity | undefined {
  const [, scheme, value] = /^\s*(basic|bearer)\s+(.+?)\s*$/i.exec(authorization) ?? [];
  if (!scheme || !value) return undefined;
  const isBasic = scheme.toLowerCase() === 'basic';
  const [name, ...rest] = isBasic ? Buffer.from(value, 'base64').toString().split(':') : [undefined, value];
  const hash = hashOf(rest.join(':'));
  const match = credentials.find(({ secretHash }) => timingSafeEqual(secretHash, hash));
  return match && (!isBasic || match.name === name) ? { name: match.name, grants: match.grants } : undefined;
}

function hashOf(secret: string): Buffer {
  return createHash('sha256').update(secret).digest();
}
