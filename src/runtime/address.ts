import { createHash } from 'node:crypto';
import { z } from 'zod';
import { MAX_ID_LENGTH } from '../base/limits.js';
import { quote } from '../base/text.js';
import type { Address } from '../core/index.js';

export const addressSchema = z.object({ machine: z.string(), id: z.string() });

const ID = /^[\p{L}\p{N}][\p{L}\p{N}\p{M}._:@+=~-]*$/u;

export function idFault(id: string): string | undefined {
  if (id.length <= MAX_ID_LENGTH && ID.test(id) && !id.includes('__proto__')) return undefined;
  return `${quote(id)} is not an id: use up to ${MAX_ID_LENGTH} letters, digits and . _ - : @ + = ~, starting with a letter or digit, and not holding __proto__`;
}

export function formatAddress({ machine, id }: Address): string {
  return `${machine}/${id}`;
}

/** The SDK pastes keys into URLs unescaped, and Azure limits their length, so unusual ones are hashed. */
export function entityKey({ machine, id }: Address): string {
  const plain = `${machine}~${id}`;
  return /^[\w.-]+~[\w.-]+$/.test(plain) && plain.length <= 88
    ? plain
    : digest(formatAddress({ machine, id }));
}

export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 40);
}
