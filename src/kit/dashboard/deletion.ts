import { checkField } from './fields.js';
import type { RequestOptions } from './http.js';
import { nameOf } from './instance.js';
import { instancePath, machineLink } from './links.js';
import type { Action } from './profile.js';
import type { Shown } from './shapes.js';
import { writeAsShown } from './writes.js';

export const WITH_CHILDREN = 'Also delete the children, and theirs';

/** With a `path`, another API than the machine API deletes it. */
export function deletion(instance: Shown, path?: string, headers: RequestOptions['headers'] = {}): Action {
  const children = checkField(WITH_CHILDREN);
  return {
    label: 'Delete',
    form: {
      title: `Delete ${nameOf(instance)}?`,
      warning: 'It is removed for good, with its data.',
      note: instance.problem ? `Its problem is erased too: ${instance.problem.cause}` : undefined,
      verb: 'Delete',
      fields: path === undefined ? [children] : [],
      async submit(): Promise<Response> {
        const own = `/api${instancePath(instance)}${children.read() ? '?children=true' : ''}`;
        const response = await writeAsShown(instance, 'DELETE', path ?? own, { headers });
        location.hash = machineLink(instance.machine);
        return response;
      },
    },
  };
}
