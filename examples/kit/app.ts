import { defineMachine, z } from 'statehouse';
import { registerStatehouse } from 'statehouse/functions';
import { type Feature, route } from 'statehouse/kit';

const loan = defineMachine({
  name: 'loan',
  data: z.object({ borrower: z.string() }),
  labels: ({ borrower }) => ({ borrower }),
  initial: 'lent',
  states: { lent: {}, returned: { terminal: true } },
  transitions: [{ from: 'lent', event: 'return', to: 'returned' }],
});

const loans: Feature = {
  machines: () => [loan],
  api: [
    route({
      id: 'listBorrowed',
      method: 'GET',
      path: '/api/borrowed',
      tag: 'Loans',
      summary: 'List what one person has borrowed',
      query: z.strictObject({ by: z.string() }),
      answers: { 200: z.object({ ids: z.array(z.string()) }) },
      async handle({ services, query }) {
        const lent = { states: ['lent'], labels: { borrower: query().by } };
        const ids: string[] = [];
        for await (const { id } of services.instances('loan').scan(lent)) ids.push(id);
        return { status: 200, body: { ids } };
      },
    }),
  ],
  schedules: [
    {
      name: 'forget-returned-loans',
      // Every five seconds, so that you can watch it. Nightly would be '0 0 3 * * *'.
      cron: '*/5 * * * * *',
      async run(services) {
        const instances = services.instances('loan');
        for await (const { id } of instances.scan({ states: ['returned'] })) {
          await instances.delete(id, { by: 'schedule' });
          services.log.info('Forgot a returned loan', { id });
        }
      },
    },
  ],
};

registerStatehouse({ features: [loans] });
