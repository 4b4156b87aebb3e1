import { defineMachine, type HookContext, webhook, z } from 'statehouse';

const API = `http://127.0.0.1:${process.env.CLOUD_PORT ?? 7072}`;

const data = z.object({
  domain: z.string(),
  databaseId: z.string().optional(),
  zoneId: z.string().optional(),
  contractId: z.string().optional(),
  signer: z.string().optional(),
});
type Tenant = z.output<typeof data>;
type Resource = 'databaseId' | 'zoneId' | 'contractId';

const create = (path: string, field: Resource) =>
  webhook({
    url: `${API}/${path}`,
    body: { domain: (hook: HookContext<Tenant>) => hook.data.domain },
    save: { [field]: (answer) => answer.id },
    onSuccess: 'created',
  });

// It starts once the calls that a failure cut short have answered, so it sees what they made.
const undo = (path: string, field: Resource) =>
  webhook({
    when: (hook: HookContext<Tenant>) => hook.data[field] !== undefined,
    method: 'DELETE',
    url: `${API}/${path}/{{ id }}`,
    values: { id: (hook) => hook.data[field] },
    onSuccess: 'deleted',
    onStatus: { 202: 'deleted', 404: 'deleted' },
  });

const end = { terminal: true };

export const onboarding = defineMachine({
  name: 'onboarding',
  description: 'A tenant gets a database, a DNS zone and a signed contract, or none of them.',
  data,
  initial: 'provisioning',
  states: {
    provisioning: {
      parallel: true,
      timeout: { after: '7d', event: 'fail' },
      onDone: 'finish',
      states: {
        database: { initial: 'creating', states: { creating: { hook: 'createDatabase' }, stored: end } },
        dns: { initial: 'registering', states: { registering: { hook: 'createZone' }, named: end } },
        contract: { initial: 'drafting', states: { drafting: { hook: 'draft' }, signing: {}, signed: end } },
      },
    },
    undoing: {
      parallel: true,
      onDone: 'finish',
      states: {
        noDatabase: { initial: 'dropping', states: { dropping: { hook: 'drop' }, dropped: end } },
        noDns: { initial: 'releasing', states: { releasing: { hook: 'release' }, released: end } },
        noContract: { initial: 'voiding', states: { voiding: { hook: 'void' }, voided: end } },
      },
    },
    live: end,
    abandoned: { terminal: true, failed: true },
  },
  events: {
    sign: { accepts: { signer: 'string' } },
    cancel: {},
    created: { internal: true },
    deleted: { internal: true },
    fail: { internal: true },
    finish: { internal: true },
  },
  transitions: [
    { from: 'creating', event: 'created', to: 'stored' },
    { from: 'registering', event: 'created', to: 'named' },
    { from: 'drafting', event: 'created', to: 'signing' },
    { from: 'signing', event: 'sign', to: 'signed' },
    { from: 'provisioning', event: 'finish', to: 'live' },
    { from: 'provisioning', event: ['fail', 'cancel'], to: 'undoing' },
    { from: 'dropping', event: 'deleted', to: 'dropped' },
    { from: 'releasing', event: 'deleted', to: 'released' },
    { from: 'voiding', event: 'deleted', to: 'voided' },
    { from: 'undoing', event: 'finish', to: 'abandoned' },
  ],
  hooks: {
    createDatabase: create('databases', 'databaseId'),
    createZone: create('zones', 'zoneId'),
    draft: create('contracts', 'contractId'),
    drop: undo('databases', 'databaseId'),
    release: undo('zones', 'zoneId'),
    void: undo('contracts', 'contractId'),
  },
});
