import { Problem } from '../../base/problem.js';
import { type Machine, problemsOf, remove, type StepResult, step } from '../../core/index.js';
import { mayReach, type Principal } from '../../kit/roles.js';
import type { Services } from '../../kit/services.js';
import { formatAddress } from '../../runtime/address.js';
import { type Instance, PARENT_LABEL } from '../../runtime/instance.js';
import type { Answer } from '../../runtime/instances.js';
import type { Descendant } from '../../runtime/operations.js';
import type { RequestOptions } from '../../runtime/request-sender.js';
import { requireMachine } from '../../runtime/runtime.js';
import type { BulkAction, Trial } from './bulk.js';
import { refuseIfManaged } from './lookup.js';

/** They all go in one request, so that a deletion which is cut off leaves no orphans. */
const MAX_DESCENDANTS = 1000;

interface Family {
  readonly descendants: Descendant[];
  readonly count: number;
}

/** Deletes one machine's instances, perhaps with all their descendants. */
export class Deletion implements BulkAction {
  readonly needsUnchanged = true;
  #occupied: Promise<string[]> | undefined;

  /** Throws a `Problem` if the machine API may not delete them. */
  constructor(
    private readonly services: Services,
    private readonly machine: Machine,
    private readonly withChildren = false,
    private readonly principal?: Principal,
  ) {
    if (machine.options.deleteCommand === undefined) refuseIfManaged(machine, 'deleted');
  }

  async apply(
    { id }: Pick<Instance, 'id'>,
    options: RequestOptions,
  ): Promise<Answer & { descendants?: number }> {
    const instances = this.services.instances(this.machine.name);
    const name = this.machine.options.deleteCommand;
    if (name !== undefined) return instances.send(id, { name }, options);
    const instance = this.withChildren ? await instances.find(id) : undefined;
    const family = instance && (await this.familyOf(instance));
    return { ...(await instances.delete(id, options, family?.descendants)), descendants: family?.count };
  }

  async trial(instance: Instance, machine: Machine): Promise<Trial> {
    const hasFamily = this.withChildren && machine.options.deleteCommand === undefined;
    return {
      ...this.tried(machine, instance),
      descendants: hasFamily ? (await this.familyOf(instance)).count : undefined,
    };
  }

  erases(instance: Instance): string | undefined {
    return problemsOf(instance)[0]?.cause;
  }

  private tried(machine: Machine, instance: Instance): StepResult {
    const [name, by] = [machine.options.deleteCommand, this.principal?.name];
    return name === undefined
      ? remove(machine, instance, by, Date.now())
      : step(machine, instance, { name, by }, Date.now());
  }

  /** Throws a `Problem` unless every descendant can be deleted. */
  private async familyOf(root: Instance): Promise<Family> {
    let count = 0;
    const below = async (parent: Instance): Promise<Descendant[]> => {
      const found: Descendant[] = [];
      for await (const child of this.childrenOf(parent)) {
        if (++count > MAX_DESCENDANTS)
          throw new Problem(
            409,
            'too-many-children',
            `It has more than ${MAX_DESCENDANTS} descendants. Delete some first, by the filter parent=${formatAddress(parent)}.`,
          );
        await this.requireDeletable(child);
        const { machine, id, incarnation } = child;
        found.push({ machine, id, incarnation, descendants: await below(child) });
      }
      return found;
    };
    const descendants = await below(root);
    return { descendants, count };
  }

  private async *childrenOf(parent: Instance): AsyncGenerator<Instance> {
    this.#occupied ??= occupiedMachines(this.services);
    const labels = { [PARENT_LABEL]: formatAddress(parent) };
    for (const name of await this.#occupied) yield* this.services.instances(name).scan({ labels });
  }

  private async requireDeletable(child: Instance): Promise<void> {
    if (!mayReach(this.principal, child.machine))
      throw new Problem(
        403,
        'forbidden',
        `It has children of a machine that ${this.principal?.name} may not delete from.`,
      );
    const machine = await requireMachine(this.services, child.machine, child.machineVersion);
    refuseIfManaged(machine, 'deleted');
    const result = remove(machine, child, this.principal?.name, Date.now());
    if (!result.ok)
      throw new Problem(409, 'refused', `${formatAddress(child)} cannot be deleted: ${result.message}`);
  }
}

async function occupiedMachines({ machines, store }: Services): Promise<string[]> {
  const names = await machines.names();
  const counts = await Promise.all(names.map((name) => store.countByState(name)));
  return names.filter((_, index) => counts[index]?.size);
}
