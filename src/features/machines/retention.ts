import { toMilliseconds } from '../../base/duration.js';
import { messageOf } from '../../base/errors.js';
import type { Fault } from '../../base/faults.js';
import { MAX_PAGE_SIZE } from '../../base/limits.js';
import { Problem } from '../../base/problem.js';
import type { Machine } from '../../core/index.js';
import { hasEnded, isFinal } from '../../core/tree.js';
import type { Services } from '../../kit/services.js';
import { etagOf, type Instance } from '../../runtime/instance.js';

/** Shared among the machines. */
const BUDGET_MS = 240_000;

/** Deletes the instances that have been finished for longer than their machine's newest version keeps them. */
export async function applyRetention(services: Services): Promise<void> {
  const machines = (await services.machines.list()).filter(({ options }) => options.retention !== undefined);
  for (const {
    name,
    options: { retention = 0 },
  } of machines) {
    const enteredBefore = Date.now() - toMilliseconds(retention);
    await deleteExpired(services, name, enteredBefore, BUDGET_MS / machines.length).catch((error: unknown) =>
      services.log.error('Finished instances could not be deleted', {
        machine: name,
        error: messageOf(error),
      }),
    );
  }
}

async function deleteExpired(
  services: Services,
  name: string,
  enteredBefore: number,
  budgetMs: number,
): Promise<void> {
  const versions = (await services.machines.versions(name)).map(({ machine }) => machine);
  const states = endsOf(versions);
  const instances = services.instances(name);

  async function expire(instance: Instance): Promise<void> {
    const machine = versions.find(({ version }) => version === instance.machineVersion);
    if (!machine || !isFinished(machine, instance)) return;
    const command = machine.options.deleteCommand;
    const options = { by: 'retention', ifMatch: [etagOf(instance)] };
    const deleting =
      command === undefined
        ? instances.delete(instance.id, options)
        : instances.call(instance.id, { name: command }, options);
    // It has changed or gone meanwhile, or its machine has refused.
    await deleting.catch((error: unknown) => {
      if (!(error instanceof Problem)) throw error;
    });
  }

  await instances.pass({ name: `retention of ${name}`, budgetMs, states, enteredBefore }, expire);
}

/** Deleting would drop its work, or a problem that nobody has seen. */
function isFinished(machine: Machine, instance: Instance): boolean {
  const { hook, deadline, deferred, problems } = instance;
  return hasEnded(machine, instance) && !hook && deadline === null && !deferred && !problems;
}

/** For a new version that keeps finished instances for less long than the one before. */
export async function retentionWarnings(
  services: Services,
  { name, version, options: { retention } }: Machine,
): Promise<(Fault & { code: 'retention' })[]> {
  if (retention === undefined) return [];
  const versions = (await services.machines.versions(name)).map(({ machine }) => machine);
  const before = versions.find((each) => each.version === version - 1)?.options.retention;
  if (before !== undefined && toMilliseconds(before) <= toMilliseconds(retention)) return [];
  const query = {
    states: endsOf(versions),
    enteredBefore: Date.now() - toMilliseconds(retention),
    limit: MAX_PAGE_SIZE,
  };
  const { items, more } = await services.instances(name).list(query);
  const message = `counts for every version, and ${more ? 'over ' : ''}${items.length} finished instances are past it. They are deleted within minutes, unless you define a longer one now`;
  return items.length > 0 ? [{ code: 'retention', path: ['retention'], message }] : [];
}

function endsOf(versions: readonly Machine[]): string[] {
  return [
    ...new Set(
      versions.flatMap(({ states }) => [...states.values()].filter(isFinal).map((state) => state.name)),
    ),
  ];
}
