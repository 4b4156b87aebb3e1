import { groupBy } from '../base/group-by.js';
import type { Secrets } from '../base/secrets.js';
import { ANY_FIELD, typesIn } from '../core/accepts.js';
import { describeMachine, type Machine, type MachineDescription } from '../core/index.js';
import { listOf } from '../core/statements.js';
import { type Endpoint, maskEndpoint, sealEndpoint } from '../net/webhook-endpoint.js';
import { acceptedBy } from './accepts.js';
import type { HookFields, MachineFile } from './fields.js';

/** One version of a user's machine, as it is stored. It must compile for ever. */
export interface StoredDefinition {
  /** Its hooks' endpoints are masked. */
  readonly document: Omit<MachineFile, 'name'>;
  /** The real endpoints. */
  readonly endpoints?: readonly { readonly hook: string; readonly sealed: string }[];
}

/** A machine as `GET` gives it, which `PUT` takes back. */
export interface MachineView extends Omit<MachineDescription, 'events'> {
  labels?: string[];
  data?: Record<string, unknown>;
  secrets?: string[];
  events?: MachineFile['events'];
  hooks?: Record<string, HookFields>;
}

export function endpointsIn({ hooks = {} }: MachineFile): Map<string, Endpoint> {
  return new Map(
    Object.entries(hooks).map(([hook, { url, secret, headers = {} }]) => [
      hook,
      { url, ...(secret !== undefined && { secret }), headers },
    ]),
  );
}

export function sealDefinition(file: MachineFile, secrets: Secrets): StoredDefinition {
  const { name: _name, hooks = {}, ...table } = file;
  const shown = Object.entries(hooks).map(([hook, fields]) => [
    hook,
    { ...fields, headers: undefined, ...maskEndpoint(fields) },
  ]);
  return {
    document: { ...table, hooks: Object.fromEntries(shown) },
    endpoints: [...endpointsIn(file)].map(([hook, endpoint]) => ({
      hook,
      sealed: sealEndpoint(secrets, endpoint),
    })),
  };
}

export function describeDefinition(machine: Machine, { document }: StoredDefinition): MachineView {
  const orNothing = (names: readonly string[]): string[] | undefined =>
    names.length > 0 ? [...names] : undefined;
  const events = [...machine.events].map(([name, { internal, accepts: given }]) => {
    const accepted = [...new Set(acceptedBy(document, name))].sort();
    const accepts = typesIn(given) ?? (accepted.includes(ANY_FIELD) ? ANY_FIELD : accepted);
    return [name, { ...(internal && { internal }), ...(accepted.length > 0 && { accepts }) }] as const;
  });
  return {
    ...describeMachine(machine, { isFile: true }),
    events: events.some(([, fields]) => Object.keys(fields).length > 0)
      ? Object.fromEntries(events)
      : undefined,
    data: document.data,
    secrets: orNothing(listOf(document.secrets)),
    labels: orNothing(listOf(document.labels)),
    hooks: machine.hooks.size > 0 ? document.hooks : undefined,
  };
}

/** A canonical form. It is equal for two definitions that differ only in how they are written. */
export function meaningOf(machine: Machine, definition: StoredDefinition): unknown {
  const { transitions, ...rest } = describeDefinition(machine, definition);
  // Only the order of the rows for one state and event matters, and that of a parallel state's regions.
  const cells = groupBy(transitions, ({ from, event }) => JSON.stringify([from, event]));
  const regions = [...machine.states.values()].flatMap(({ name, parallel, substates }) =>
    parallel ? [[name, substates.map((region) => region.name)]] : [],
  );
  return JSON.parse(
    JSON.stringify({
      ...rest,
      version: 0,
      rows: Object.fromEntries(cells),
      regions: Object.fromEntries(regions),
    }),
  );
}
