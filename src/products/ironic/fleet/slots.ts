import { z } from 'zod';
import { type Address, defineMachine, ignoreIfGone, type Machine, type Step } from '../../../index.js';
import { NODE_MACHINE } from '../node/data.js';
import type { ProvisioningSettings } from '../settings.js';

export const SLOTS_MACHINE = 'ironic-slots';
/** Keeps the data under its limit. A node that finds the queue full asks again later. */
const LONGEST_QUEUE = 3000;

/** One instance for each kind of operation that has a limit. */
export const slotsFor = (kind: string): Address => ({ machine: SLOTS_MACHINE, id: kind });

export const ticketPayload = z.object({ node: z.string(), operation: z.number() });
export type Ticket = z.output<typeof ticketPayload>;

const tickets = z.array(z.tuple([z.string(), z.number()])).default(() => []);
const slotsData = z.object({ format: z.literal(1).default(1), running: tickets, queue: tickets });
type Slots = z.output<typeof slotsData>;

/**
 * Lets operations run in the order they asked, a limited number at a time. A node sends `release`
 * in the same step that ends its operation, and messages arrive once and in order, so no slot leaks.
 */
export function slotsMachine({ limits }: ProvisioningSettings): Machine {
  function admit(step: Step<Slots>): void {
    const { running, queue } = step.data;
    const limit = (step.id === 'deploy' ? limits.deploy : limits.clean) || Infinity;
    const admitted = queue.slice(0, Math.max(limit - running.length, 0));
    for (const [node, operation] of admitted)
      step.send({ machine: NODE_MACHINE, id: node }, 'slot_granted', { node, operation });
    step.update({ running: [...running, ...admitted], queue: queue.slice(admitted.length) });
    if (step.deadline === null) step.renewTimeout();
    step.quiet();
  }

  return defineMachine({
    name: SLOTS_MACHINE,
    description: 'The fleet limit on deploys and cleans',
    unlisted: true,
    managedBy: 'the fleet limit',
    data: slotsData,
    initial: 'open',
    states: {
      open: {
        stable: true,
        // A restart may have raised the limit, and nothing else would tell the queue.
        timeout: {
          after: '30s',
          event: 'review',
          override: ({ queue }) => (queue.length > 0 ? undefined : null),
        },
      },
    },
    events: {
      acquire: { internal: true, data: ticketPayload },
      release: { internal: true, data: ticketPayload },
      review: { internal: true },
    },
    transitions: [],
    onUndelivered: ignoreIfGone,
    commands: {
      acquire(step) {
        const { node, operation } = step.payload;
        if (step.data.queue.length < LONGEST_QUEUE)
          step.update({ queue: [...step.data.queue, [node, operation]] });
        else step.send({ machine: NODE_MACHINE, id: node }, 'slot_deferred', step.payload);
        admit(step);
      },
      release(step) {
        const others = (list: Slots['queue']): Slots['queue'] =>
          list.filter(
            ([node, operation]) => node !== step.payload.node || operation !== step.payload.operation,
          );
        step.update({ running: others(step.data.running), queue: others(step.data.queue) });
        admit(step);
      },
      review: admit,
    },
  });
}
