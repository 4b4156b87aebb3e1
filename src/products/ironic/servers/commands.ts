import { z } from 'zod';
import type { NodeStep } from '../node/data.js';
import { updateOperation } from '../node/effects.js';
import { proceed } from '../node/proceed.js';
import { isOtherServer } from '../redfish/index.js';
import { describeServer, serverIdentity } from './identity.js';

/** `node` names the node that left it. With `eraseFailed`, turning cleaning off does not end it. */
export const debtFields = z.object({ id: z.string(), node: z.string(), eraseFailed: z.boolean() });

const identifiedPayload = z.object({
  server: serverIdentity,
  checked: z.string(),
  system: z.object({ address: z.string(), path: z.string() }),
  debts: z.array(debtFields),
});
export type Identified = z.output<typeof identifiedPayload>;

export const serverEvents = {
  identified: { internal: true, data: identifiedPayload },
  settle_debt: { internal: true, data: z.object({ holdsData: z.boolean() }) },
  audit: { internal: true, data: z.object({ cause: z.string().nullable() }) },
} as const;

export const serverCommands = {
  identified(step: NodeStep<Identified>): void {
    const { server, checked, system, debts } = step.payload;
    const { server: recorded, takenDebts = [] } = step.data;
    const isReplaced = recorded && isOtherServer(recorded, server);
    step.quiet();
    if (isReplaced) step.note(`Accepted another server: ${describeServer(server)}`);
    step.update({ server: isReplaced ? server : { ...recorded, ...server }, checked });
    updateOperation(step, { system });
    step.setProblem(null);
    if (debts[0]) {
      step.note(`The server was not erased after its time as node ${debts[0].node}, so it owes an erase`);
      step.update({
        holdsData: true,
        eraseOwed: step.data.eraseOwed || debts.some(({ eraseFailed }) => eraseFailed),
        takenDebts: [...new Set([...takenDebts, ...debts.map(({ id }) => id)])],
      });
    }
    proceed(step);
  },

  settle_debt(step: NodeStep<{ holdsData: boolean }>): void {
    step.quiet();
    if (step.data.holdsData !== undefined) return;
    step.update(step.payload);
    if (!step.payload.holdsData || step.state !== 'available') return;
    const last_error =
      'Its disks were not erased after its last deploy, so it is no longer available. Give it an agent, or set automated_clean to false, and provide it again.';
    step.update({ last_error });
    step.noteError(last_error);
    step.raise('manage');
  },

  audit(step: NodeStep<{ cause: string | null }>): void {
    step.setProblem(step.payload.cause);
    step.note(step.payload.cause ?? 'No other node is this server any more');
  },
};
