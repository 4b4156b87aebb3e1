import type { MachineSummary, Shown } from '../shapes.js';
import { jsonField, textField } from './fields.js';
import { request } from './http.js';
import { instanceLink, instancePath, machineLink, machinePath } from './links.js';
import type { Action, Profile } from './profiles.js';

/** For a machine that the dashboard knows nothing about. */
export function plainProfile(machine: string): Profile {
  return {
    title: machine,
    section: 'Your machines',
    showsData: true,
    summary: (instance) =>
      otherLabels(instance)
        .map((pair) => pair.join('='))
        .join('  '),
    facts: otherLabels,
    // Looking for children among the nodes would read a whole fleet to show one instance.
    isKin: (other) => other !== 'ironic-node',
    create: (summary) => (summary.managedBy ? undefined : creation(summary)),
    actions: (instance, summary) => (summary?.managedBy ? [] : [deletion(instance)]),
  };
}

export function nameOf({ labels, id }: Shown): string {
  return labels.name || id;
}

/** A top-level field of the data, if it is text. */
export function textIn(data: unknown, name: string): string | undefined {
  const value = fieldIn(data, name);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function fieldIn(data: unknown, name: string): unknown {
  return typeof data === 'object' && data !== null ? (data as Record<string, unknown>)[name] : undefined;
}

function otherLabels({ labels }: Shown): [string, string][] {
  return Object.entries(labels).filter(([name]) => name !== 'name');
}

function creation({ name }: MachineSummary): Action {
  const id = textField('Id', { hint: 'Leave it empty for a random one.' });
  const data = jsonField('Data');
  async function submit(): Promise<Response> {
    const body = { id: id.read(), data: data.read() };
    const response = await request('POST', `/api${machinePath(name)}/instances`, { body });
    location.hash = instanceLink(await response.json());
    return response;
  }
  return {
    label: 'New instance',
    form: { title: `New instance of ${name}`, verb: 'Create', fields: [id, data], submit },
  };
}

export function deletion(instance: Shown, path = `/api${instancePath(instance)}`, headers = {}): Action {
  return {
    label: 'Delete',
    form: {
      title: `Delete ${nameOf(instance)}?`,
      warning: 'It is removed for good, with its data.',
      verb: 'Delete',
      async submit(): Promise<Response> {
        const response = await request('DELETE', path, { headers });
        location.hash = machineLink(instance.machine);
        return response;
      },
    },
  };
}
