import type { Machine } from '../../core/index.js';
import type { MachineSummary } from '../../kit/dashboard/shapes.js';
import { type Grant, mayReach } from '../../kit/roles.js';
import type { Services } from '../../kit/services.js';
import type { Pause } from '../../runtime/pauses.js';
import { maySend } from '../machines/lookup.js';
import { pauseView } from '../machines/views.js';

export async function summaryOf(
  services: Services,
  machine: Machine,
  pause: Pause | undefined,
  grants: readonly Grant[],
): Promise<MachineSummary> {
  const { name, version, description, options, states, events } = machine;
  const { managedBy, deleteCommand } = options;
  const instances = services.instances(name);
  const [{ counts, total }, problems] = await Promise.all([
    instances.countActive(),
    instances.countProblems(),
  ]);
  const operate = grants.some((grant) => grant.role === 'operator' && mayReach(grant, name));
  // Instances on older versions may be in states that the newest one lacks.
  const names = [...new Set([...states.keys(), ...counts.keys()])];
  return {
    name,
    version,
    description,
    managedBy,
    total,
    problems: problems.total,
    events: [...events].flatMap(([event, { internal }]) => (internal ? [] : event)),
    paused: pause && pauseView(pause),
    may: {
      send: maySend(grants, machine),
      operate,
      delete: operate && (managedBy === undefined || deleteCommand !== undefined),
    },
    states: names.map((state) => {
      const { stable = false, terminal = false, timers = [], parent } = states.get(state) ?? {};
      return {
        name: state,
        count: counts.get(state) ?? 0,
        problems: problems.counts.get(state) ?? 0,
        rests: stable || terminal,
        waits: timers.length > 0,
        parent: parent?.parent && parent.name,
      };
    }),
  };
}
