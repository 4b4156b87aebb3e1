import { WITH_CHILDREN } from '../../../kit/dashboard/deletion.js';
import { button, h, show } from '../../../kit/dashboard/dom.js';
import { checkField, choiceField, jsonField } from '../../../kit/dashboard/fields.js';
import { get } from '../../../kit/dashboard/http.js';
import { machinePath } from '../../../kit/dashboard/links.js';
import type { MachineSummary, Matches, Shown } from '../../../kit/dashboard/shapes.js';
import { counted } from '../../../kit/dashboard/states.js';
import { bulkDialog } from './bulk-dialog.js';
import type { BulkAction, Target } from './bulk-run.js';
import { machineOf, type Page } from './page.js';
import { profileOf } from './profiles.js';
import type { Filter } from './search-bar.js';

export interface BulkBar {
  readonly element: HTMLElement;
  /** Whether the user may do anything to many instances. */
  isOffered(): boolean;
  tickBox(label: string, instances: readonly Shown[]): HTMLElement;
  update(matches: Matches, filter: Filter): void;
  clear(): void;
}

/** The buttons that act on the ticked instances, or else on all that match. */
export function bulkBar(
  page: Page,
  name: string,
  repaint: () => void,
  refresh: () => Promise<void>,
): BulkBar {
  const element = h('div', { class: 'bulk', role: 'group', 'aria-label': 'For many instances' });
  /** Each with the ETag that it had when it was ticked. */
  const ticked = new Map<string, string>();
  const actions = (): (() => BulkAction)[] => actionsFor(machineOf(page, name));

  async function targetsFor(filter: Filter): Promise<Target[]> {
    if (ticked.size > 0) return [...ticked].map(([id, etag]) => ({ id, etag }));
    const ids = await get<string[]>(`/dashboard/api${machinePath(name)}/ids`, {
      ...filter,
      offset: undefined,
    });
    return ids.map((id) => ({ id }));
  }

  async function act(action: BulkAction, filter: Filter): Promise<void> {
    const wanted: Filter = action.path === 'retry' ? { ...filter, problem: 'true' } : filter;
    if (await bulkDialog(name, action, () => targetsFor(wanted))) ticked.clear();
    repaint();
    await Promise.all([refresh(), page.refreshMachines()]);
  }

  return {
    element,
    isOffered: () => actions().length > 0,
    clear: () => ticked.clear(),
    tickBox(label, instances): HTMLElement {
      const checked = instances.every(({ id }) => ticked.has(id));
      const onchange = (): void => {
        for (const { id, etag } of instances) {
          if (checked) ticked.delete(id);
          else ticked.set(id, etag);
        }
        repaint();
      };
      return h('input', { type: 'checkbox', 'aria-label': label, checked, onchange });
    },
    update({ total }, filter): void {
      const buttons = actions().map((make) =>
        button(`${make().verb}…`, () => void act(make(), filter), { 'data-key': make().verb }),
      );
      const which =
        ticked.size > 0 ? `The ${counted(ticked.size)} selected:` : `All ${counted(total)} in this list:`;
      show(
        element,
        buttons.length > 0 && total + ticked.size > 0 && [h('span', { class: 'muted' }, which), buttons],
      );
    },
  };
}

function actionsFor(machine: MachineSummary | undefined): (() => BulkAction)[] {
  if (!machine) return [];
  const { name, may, problems, events } = machine;
  return [
    may.operate && problems > 0 && retrying,
    // A profile's own forms carry its warnings, which this would go round.
    may.send && events.length > 0 && !profileOf(name).eventForm && ((): BulkAction => sending(machine)),
    may.delete && ((): BulkAction => deleting(machine)),
  ].filter((make) => make !== false);
}

/** A retry repeats only what is failing at that moment, so it does no harm to an instance that has changed. */
function retrying(): BulkAction {
  return { verb: 'Retry', path: 'retry', fields: [], read: () => ({}), suitsAnyVersion: true };
}

function sending({ events }: MachineSummary): BulkAction {
  const event = choiceField('Event', [['', undefined], ...events.map((each) => [each, each] as const)], {
    required: true,
  });
  const data = jsonField('Data');
  return {
    verb: 'Send',
    path: 'events',
    fields: [event, data],
    read: () => ({ body: { event: event.read(), data: data.read() } }),
  };
}

function deleting({ managedBy }: MachineSummary): BulkAction {
  const children = checkField(WITH_CHILDREN);
  return {
    verb: 'Delete',
    path: 'delete',
    warning: 'They are removed for good, with their data.',
    fields: managedBy ? [] : [children],
    read: () => ({ query: { children: children.read() ? 'true' : undefined } }),
  };
}
