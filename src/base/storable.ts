import { inexactNumberIn } from './json.js';
import { MAX_NESTING } from './limits.js';
import { Problem } from './problem.js';

/** Refuses what would overflow a stack, or come back from storage as something else. For `parseUnrounded`. */
export function checkStorable(value: unknown): void {
  checkStructure(value, 1);
  const inexact = inexactNumberIn(value);
  if (inexact) throw new Problem(400, 'malformed', `${inexact}.`);
}

function checkStructure(value: unknown, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_NESTING)
    throw new Problem(400, 'too-deep', `The input is nested more than ${MAX_NESTING} levels deep.`);
  if (Object.hasOwn(value, '__proto__'))
    throw new Problem(400, 'malformed', 'The key "__proto__" is not allowed.');
  for (const child of Object.values(value)) checkStructure(child, depth + 1);
}
