import { type Duration, toMilliseconds } from '../base/duration.js';
import { quote } from '../base/text.js';
import { statesIn } from '../core/build-tree.js';
import type { MachineView } from '../definitions/document.js';
import { ApiError, ArgumentError, WaitTimeoutError } from './errors.js';
import type { InstanceOf } from './types.js';

const LONGEST_POLL_MS = 30_000;

/** The instance once it is in one of the states, or as it is after that many seconds. */
export type Poll = (states: string, seconds: number) => Promise<InstanceOf>;

/** `states` is one name, or several separated by commas, as the service reads them. */
export async function waitForState(
  poll: Poll,
  definition: (version: number) => Promise<MachineView>,
  states: string,
  timeout: Duration | undefined,
): Promise<InstanceOf> {
  if (states.trim() === '') throw new ArgumentError('Name a state to wait for.');
  const giveUpAt = timeout === undefined ? Infinity : Date.now() + toMilliseconds(timeout);
  const names = [states, ...states.split(',')].map((name) => name.trim());
  let instance = await poll(states, 0);
  while (![instance.state, ...instance.active].some((state) => names.includes(state))) {
    const { id, state, active, machineVersion } = instance;
    const view = await definition(machineVersion);
    const placed = statesIn(view);
    const all = placed.map(({ name }) => name);
    const around = placed.flatMap(({ name, path }) =>
      active.includes(name) ? path.filter((_, index) => index % 2 === 1) : [],
    );
    // The service takes a name in another letter case, unless that names a state of its own.
    const isMeant = (name: string, found: string | number): boolean =>
      all.includes(name) ? name === found : name.toLowerCase() === String(found).toLowerCase();
    if (names.some((name) => around.some((found) => isMeant(name, found)))) break;
    const ends = Object.keys(view.states).filter((name) => view.states[name]?.terminal);
    if (ends.includes(state))
      throw new ApiError(409, 'ended', `${id} has ended in ${quote(state)}.`, { state });
    if (Date.now() >= giveUpAt)
      throw new WaitTimeoutError(`${id} is still in ${quote(state)}, and the wait is over.`);

    // A name with a comma cannot be part of a list.
    const hasComma = all.some((name) => name.includes(','));
    const seconds = Math.max(Math.min(giveUpAt - Date.now(), LONGEST_POLL_MS), 0) / 1000;
    instance = await poll(hasComma ? states : [states, ...ends].join(','), seconds);
  }
  return instance;
}
