import type { Secrets } from '../base/secrets.js';
import {
  buildMachine,
  describeMachine,
  type Machine,
  type MachineDescription,
  type StateDescription,
} from '../core/index.js';
import { listOf } from '../core/table.js';
import { type Endpoint, maskEndpoint, sealEndpoint } from '../net/webhook-endpoint.js';
import { ANY_FIELD, acceptedBy, mergeAnswerData, mergeEventData } from './accepts.js';
import type { HookFields, MachineFile } from './fields.js';
import { plannedWebhook } from './webhooks/webhook.js';

/** One version of a user's machine, as it is stored. It must compile for ever. */
export interface StoredDefinition {
  /** Its hooks' endpoints are masked. */
  readonly document: Omit<MachineFile, 'name'>;
  /** The real endpoints. */
  readonly endpoints?: readonly { readonly hook: string; readonly sealed: string }[];
}

/** A machine as `GET` gives it, which `PUT` takes back. */
export interface MachineView extends MachineDescription {
  labels?: string[];
  events?: Record<string, { internal?: true; accepts?: string | string[] }>;
  states: Record<string, StateDescription & { hook?: string }>;
  transitions: (MachineDescription['transitions'][number] & { hook?: string })[];
  hooks?: Record<string, HookFields>;
}

export function endpointsIn({ hooks = {} }: MachineFile): Map<string, Endpoint> {
  return new Map(
    Object.entries(hooks).map(([hook, { url, secret, headers = {} }]) => [hook, { url, secret, headers }]),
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

/** Throws a `DefinitionError` that lists every fault of the table. */
export function compileDefinition(name: string, version: number, stored: StoredDefinition): Machine {
  const { description, initial, states, events = {}, transitions, hooks = {}, labels = [] } = stored.document;
  const sealed = new Map(stored.endpoints?.map((endpoint) => [endpoint.hook, endpoint.sealed]));
  const named = transitions.flatMap(({ event }) => listOf(event));
  return buildMachine({
    name,
    version,
    description,
    initial,
    states,
    events: Object.fromEntries(
      [...named, ...Object.keys(events)].map((event) => [event, { internal: events[event]?.internal }]),
    ),
    transitions: transitions.map((transition) => ({
      ...transition,
      action: (step) => mergeEventData(stored.document, step),
    })),
    hooks: Object.fromEntries(
      Object.entries(hooks).map(([hook, fields]) => [
        hook,
        plannedWebhook(
          { sealed: sealed.get(hook) ?? '', onSuccess: fields.onSuccess },
          { ...fields, onAnswer: mergeAnswerData },
        ),
      ]),
    ),
    labels: listOf(labels).length > 0 ? (data) => labelsOf(listOf(labels), data) : undefined,
  });
}

function labelsOf(fields: readonly string[], data: object): Record<string, string> {
  const values = Object.entries(data).filter(
    ([field, value]) => fields.includes(field) && typeof value !== 'object',
  );
  return Object.fromEntries(values.map(([field, value]) => [field, String(value)]));
}

export function describeDefinition(machine: Machine, { document }: StoredDefinition): MachineView {
  const table = describeMachine(machine);
  const labels = [...listOf(document.labels ?? [])];
  const events = [...machine.events].map(([name, { internal }]) => {
    const accepted = [...new Set(acceptedBy(document, name))].sort();
    const accepts = accepted.includes(ANY_FIELD) ? ANY_FIELD : accepted;
    return [name, { ...(internal && { internal }), ...(accepted.length > 0 && { accepts }) }] as const;
  });
  return {
    ...table,
    events: events.some(([, fields]) => Object.keys(fields).length > 0)
      ? Object.fromEntries(events)
      : undefined,
    states: Object.fromEntries(
      Object.entries(table.states).map(([name, state]) => [
        name,
        { ...state, hook: machine.states.get(name)?.hook },
      ]),
    ),
    transitions: table.transitions.map((row) => ({
      ...row,
      hook: machine.states.get(row.from)?.rows.get(row.event)?.hook,
    })),
    labels: labels.length > 0 ? labels : undefined,
    hooks: machine.hooks.size > 0 ? document.hooks : undefined,
  };
}

/** A canonical form. It is equal for two definitions that differ only in how they are written. */
export function meaningOf(machine: Machine, definition: StoredDefinition): unknown {
  const { transitions, ...rest } = describeDefinition(machine, definition);
  const rows = transitions.map((row) => JSON.stringify(row)).sort();
  return JSON.parse(JSON.stringify({ ...rest, version: 0, rows }));
}
