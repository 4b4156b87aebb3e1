import { DURATION_HINT, type Duration, formatDuration, parseDuration } from '../base/duration.js';
import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import type { MachineDefinition } from './definition.js';
import { MAX_NAME_LENGTH } from './limits.js';

// Checks of single names and durations, wherever in a definition they stand.

type Path = Fault['path'];

const MACHINE_NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$/;

export function machineNameFault(name: string): string | undefined {
  if (MACHINE_NAME.test(name)) return undefined;
  return `${quote(name)} is not a machine name: use up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit`;
}

export function* missingDataFaults(
  { events }: MachineDefinition,
  path: Path,
  event: string,
): Generator<Fault> {
  if (declares(events, event) && events?.[event]?.data?.safeParse({}).success === false) {
    yield { path, message: `${quote(event)} is sent without data here, but its schema requires some` };
  }
}

export function* nameFaults(path: Path, name: string): Generator<Fault> {
  if (name === '' || name !== name.trim())
    yield { path, message: `${quote(name)} is empty or has stray spaces` };
  else if (name.length > MAX_NAME_LENGTH)
    yield { path, message: `is longer than ${MAX_NAME_LENGTH} characters` };
  else if (/[\p{Cc}\p{Cs}]/u.test(name)) yield { path, message: `${quote(name)} holds a control character` };
}

export function* hookNameFaults(
  definition: MachineDefinition,
  path: Path,
  hook: string | undefined,
): Generator<Fault> {
  if (hook !== undefined && !declares(definition.hooks, hook))
    yield { path, message: `${quote(hook)} is not a hook` };
}

export function* durationFaults(
  path: Path,
  duration: Duration | undefined,
  longest = Infinity,
): Generator<Fault> {
  if (duration === undefined) return;
  const ms = parseDuration(duration);
  if (ms === undefined) yield { path, message: `${quote(String(duration))} is not ${DURATION_HINT}` };
  else if (ms === 0) yield { path, message: 'must be longer than zero' };
  else if (ms > longest) yield { path, message: `must be at most ${formatDuration(longest)}` };
}

export function declares(byName: object | undefined, name: string): boolean {
  return byName !== undefined && Object.hasOwn(byName, name);
}
