import { Problem } from '../../base/problem.js';
import type { Machine } from '../../core/index.js';
import type { ApiContext } from '../../kit/http/context.js';
import { idFault } from '../../runtime/address.js';
import type { MachineSource } from '../../runtime/runtime.js';
import { noSuchMachine } from '../../runtime/verdict.js';

/** The machine that `:machine` in the path names. Throws a 404 `Problem` if there is none. */
export async function machineIn(c: ApiContext, machines: MachineSource, version?: number): Promise<Machine> {
  const name = c.req.param('machine') ?? '';
  const machine = await machines.find(name, version);
  if (!machine) throw noSuchMachine(name, version);
  return machine;
}

/** The `:id` in the path. Throws a 400 `Problem` if no instance could have it. */
export function idIn(c: ApiContext): string {
  const id = c.req.param('id') ?? '';
  const fault = idFault(id);
  if (fault) throw new Problem(400, 'invalid', `${fault}.`);
  return id;
}
