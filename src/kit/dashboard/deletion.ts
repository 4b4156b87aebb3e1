import { request } from './http.js';
import { nameOf } from './instance.js';
import { instancePath, machineLink } from './links.js';
import type { Action } from './profile.js';
import type { Shown } from './shapes.js';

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
