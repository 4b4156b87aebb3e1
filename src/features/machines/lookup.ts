import { Problem, tryLater } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import type { Machine } from '../../core/index.js';
import type { ApiContext } from '../../kit/http/context.js';
import { idFault } from '../../runtime/address.js';
import type { Runtime } from '../../runtime/runtime.js';
import { noSuchMachine } from '../../runtime/verdict.js';

/** The machine that `:machine` in the path names. Throws a `Problem` if there is none. */
export async function machineIn(
  c: ApiContext,
  { machines, store }: Runtime,
  version?: number,
): Promise<Machine> {
  const name = c.req.param('machine') ?? '';
  const machine = await machines.find(name, version);
  if (machine) return machine;
  if (version !== undefined || (await store.countByState(name)).size === 0)
    throw noSuchMachine(name, version);
  const detail = `The machine ${quote(name)} has instances, but is not loaded. They wait until the service is started with it again.`;
  throw tryLater(503, 'machine-not-loaded', detail);
}

/** The `:id` in the path. Throws a 400 `Problem` if no instance could have it. */
export function idIn(c: ApiContext): string {
  const id = c.req.param('id') ?? '';
  const fault = idFault(id);
  if (fault) throw new Problem(400, 'invalid', `${fault}.`);
  return id;
}
