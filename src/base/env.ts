import { z } from 'zod';
import { DURATION_HINT, parseDuration } from './duration.js';
import { faultsOf, formatFault } from './faults.js';

export class SettingsError extends Error {
  override readonly name = 'SettingsError';
}

/** Reads the variables that `shape` names. Spaces are trimmed, and an empty value counts as unset. */
export function readEnv<Shape extends z.ZodRawShape>(
  env: NodeJS.ProcessEnv,
  shape: Shape,
): z.output<z.ZodObject<Shape>> {
  const values = Object.keys(shape).map((name) => [name, env[name]?.trim() || undefined]);
  const parsed = z.object(shape).safeParse(Object.fromEntries(values));
  if (parsed.success) return parsed.data;
  throw new SettingsError(`Bad settings. ${faultsOf(parsed.error).map(formatFault).join('; ')}`);
}

/** Text such as `30m`, as milliseconds. */
export const durationText = z.string().transform((text, context) => {
  const ms = parseDuration(text);
  if (ms !== undefined) return ms;
  context.addIssue(`must be ${DURATION_HINT}`);
  return z.NEVER;
});

/** Text split at commas and line ends. */
export const listText = z.string().transform((text) =>
  text
    .split(/[,\r\n]/)
    .map((entry) => entry.trim())
    .filter((entry) => entry !== ''),
);
