import { Problem, tryLater } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import type { Machine } from '../../core/index.js';
import type { ApiContext } from '../../kit/http/context.js';
import { type Grant, mayReach } from '../../kit/roles.js';
import type { Services } from '../../kit/services.js';
import { idFault } from '../../runtime/address.js';
import type { Instances } from '../../runtime/instances.js';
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

/** The machine that the path names, and its instances. */
export async function instancesIn(
  c: ApiContext,
  services: Services,
): Promise<{ machine: Machine; instances: Instances }> {
  const machine = await machineIn(c, services);
  return { machine, instances: services.instances(machine.name) };
}

/** The machines that the caller is shown. */
export async function listedMachines(c: ApiContext, { machines }: Services): Promise<Machine[]> {
  return (await machines.list()).filter(
    ({ name, options }) => !options.unlisted && mayReach(c.get('principal'), name),
  );
}

export function refuseIfManaged({ name, options: { managedBy } }: Machine, verb: string): void {
  if (managedBy !== undefined)
    throw new Problem(409, 'managed', `Instances of ${name} are ${verb} through ${managedBy}.`);
}

/** An event can erase a server, so a sender reaches a product's machine only if its credential names that. */
export async function refuseUnnamedSender(c: ApiContext, services: Services): Promise<void> {
  const principal = c.get('principal');
  if (principal?.role !== 'sender') return;
  const machine = await machineIn(c, services);
  if (!maySend(principal.grants, machine))
    throw new Problem(
      403,
      'forbidden',
      `This needs the role operator or sender/${machine.name}, and ${principal.name} has neither.`,
    );
}

export function maySend(
  grants: readonly Grant[],
  { name, options: { managedBy, unlisted } }: Machine,
): boolean {
  const needsNaming = managedBy !== undefined || unlisted === true;
  return grants.some(
    (grant) =>
      mayReach(grant, name) &&
      (grant.role === 'operator' || (grant.role === 'sender' && (grant.machines || !needsNaming))),
  );
}

/** The `:id` in the path. Throws a 400 `Problem` if no instance could have it. */
export function idIn(c: ApiContext): string {
  const id = c.req.param('id') ?? '';
  const fault = idFault(id);
  if (fault) throw new Problem(400, 'invalid', `${fault}.`);
  return id;
}
