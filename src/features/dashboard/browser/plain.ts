import { deletion } from '../../../kit/dashboard/deletion.js';
import { jsonField, textField } from '../../../kit/dashboard/fields.js';
import { request } from '../../../kit/dashboard/http.js';
import { instanceLink, machinePath } from '../../../kit/dashboard/links.js';
import { type Action, type Profile, registeredProfile } from '../../../kit/dashboard/profile.js';
import type { MachineSummary, Shown } from '../../../kit/dashboard/shapes.js';
import { withOneKey } from '../../../kit/dashboard/writes.js';

/** For a machine that no feature has registered a profile for. */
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
    isKin: (other) => !registeredProfile(other)?.outsideTrees,
    create: (summary) => (summary.managedBy ? undefined : creation(summary)),
    actions: (instance, summary) => (summary?.may.delete ? [deletion(instance)] : []),
  };
}

function otherLabels({ labels }: Shown): [string, string][] {
  return Object.entries(labels).filter(([name]) => name !== 'name');
}

function creation({ name }: MachineSummary): Action {
  const id = textField('Id', { hint: 'Leave it empty for a random one.' });
  const data = jsonField('Data');
  const submit = withOneKey(async (key) => {
    const body = { id: id.read(), data: data.read() };
    const response = await request('POST', `/api${machinePath(name)}/instances`, {
      body,
      headers: { 'Idempotency-Key': key },
    });
    location.hash = instanceLink(await response.json());
    return response;
  });
  return {
    label: 'New instance',
    form: { title: `New instance of ${name}`, verb: 'Create', fields: [id, data], submit },
  };
}
