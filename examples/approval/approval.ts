import { defineMachine, webhook, z } from 'statehouse';

export const approval = defineMachine({
  name: 'approval',
  description: 'An expense is screened by a webhook, and a large one waits for a person.',
  data: z.object({
    amount: z.number().positive(),
    requester: z.string().optional(),
    approver: z.string().optional(),
  }),
  initial: 'screening',
  states: {
    screening: { hook: 'screen', timeout: { after: '10m', event: 'escalate' } },
    // Short, so that you can watch it happen. A real one might be '3d'.
    waiting: { timeout: { after: '20s', event: 'expire' } },
    approved: { terminal: true },
    rejected: { terminal: true },
    expired: { terminal: true },
  },
  events: {
    pass: { internal: true },
    escalate: { internal: true },
    expire: { internal: true },
    approve: { data: z.object({ approver: z.string() }) },
    reject: {},
  },
  transitions: [
    { from: 'screening', event: 'pass', to: 'approved' },
    { from: 'screening', event: 'escalate', to: 'waiting' },
    {
      from: 'waiting',
      event: 'approve',
      to: 'approved',
      guard: ({ data, payload }) =>
        payload.approver !== data.requester || 'Nobody approves their own expense.',
      action: (step) => step.update({ approver: step.payload.approver }),
    },
    { from: 'waiting', event: 'reject', to: 'rejected' },
    { from: 'waiting', event: 'expire', to: 'expired' },
  ],
  hooks: {
    screen: webhook({
      url: `http://127.0.0.1:${process.env.SCREENER_PORT ?? 7072}/screen`,
      secret: { env: 'WEBHOOK_SECRET' },
      onFailure: 'escalate',
    }),
  },
});
