import { isObject, type Json, normalMac, stringify } from '../../api/values.js';
import { FAKE_HARDWARE } from '../../drivers/catalogue.js';
import type { Entry } from './entry.js';

/** Gives a fault to each entry that repeats a unique value of an earlier one, which a dry run would not meet. */
export function markRepeats<Item extends Entry>(entries: readonly Item[]): Item[] {
  const firstPlaces = new Map<string, string>();
  return entries.map((entry) => {
    let { fault } = entry;
    for (const value of uniqueValues(entry)) {
      const first = firstPlaces.get(value);
      if (first === undefined) firstPlaces.set(value, entry.place);
      else
        fault ??=
          first === entry.place ? `It has the ${value} twice.` : `It repeats the ${value} of ${first}.`;
    }
    return { ...entry, fault };
  });
}

const objectsIn = (list: unknown): Json[] => (Array.isArray(list) ? list.filter(isObject) : []);

function uniqueValues({ kind, fields }: Entry): string[] {
  if (kind !== 'nodes') return [];
  const ports = [fields, ...objectsIn(fields.portgroups)].flatMap((holder) => objectsIn(holder.ports));
  const info = isObject(fields.driver_info) && fields.driver !== FAKE_HARDWARE ? fields.driver_info : {};
  const bmc = stringify(info.redfish_address).replace(/^.*@|^\w+:\/\/|\/+$/g, '');
  const values = [
    ['name', stringify(fields.name)],
    ['uuid', stringify(fields.uuid).toLowerCase()],
    ['instance_uuid', stringify(fields.instance_uuid)],
    ['BMC', bmc && fields.uuid == null && `${bmc.toLowerCase()} ${stringify(info.redfish_system_id)}`.trim()],
    ...ports.map(({ address }) => ['MAC address', normalMac(stringify(address))]),
  ];
  return values.filter(([, value]) => value).map((pair) => pair.join(' '));
}
