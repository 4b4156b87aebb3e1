import { MAX_NESTING } from './limits.js';
import { Problem } from './problem.js';

/** Refuses what would overflow a stack, or come back from storage as something else. */
export function checkStorable(value: unknown, depth = 1): void {
  if (typeof value === 'number' && !Number.isFinite(value))
    throw new Problem(400, 'malformed', 'A number is too large to store.');
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_NESTING)
    throw new Problem(400, 'too-deep', `The input is nested more than ${MAX_NESTING} levels deep.`);
  if (Object.hasOwn(value, '__proto__'))
    throw new Problem(400, 'malformed', 'The key "__proto__" is not allowed.');
  for (const child of Object.values(value)) checkStorable(child, depth + 1);
}
