import type { NodeStep } from '../node/data.js';
import { updateOperation } from '../node/effects.js';
import { proceed } from '../node/proceed.js';
import { slotsFor, type Ticket } from './slots.js';

// A node's side of the fleet limit.

export function askForSlot(step: NodeStep): void {
  const { operation } = step.data;
  if (!operation) return;
  updateOperation(step, { slot: 'queued' });
  step.spawn(slotsFor(operation.kind), {}, { child: false });
  step.send(slotsFor(operation.kind), 'acquire', { node: step.id, operation: operation.id });
}

/** Gives up the slot, or the place in the queue. */
export function releaseSlot(step: NodeStep): void {
  const { operation } = step.data;
  if (operation?.slot)
    step.send(slotsFor(operation.kind), 'release', { node: step.id, operation: operation.id });
}

export const queueingCommands = {
  slot_granted(step: NodeStep<Ticket>): void {
    step.quiet();
    // The operation that asked has ended, and its release is on the way.
    if (step.data.operation?.id !== step.payload.operation) return;
    updateOperation(step, { slot: 'held' });
    step.note('Its turn has come under the fleet limit');
    proceed(step);
  },
  slot_deferred(step: NodeStep<Ticket>): void {
    step.quiet();
    if (step.data.operation?.id !== step.payload.operation) return;
    updateOperation(step, { slot: 'deferred' });
    proceed(step);
  },
  slot_wanted(step: NodeStep): void {
    step.quiet();
    askForSlot(step);
  },
};
