import { z } from 'zod';
import { askedFields } from '../api/allocations/kind.js';
import { MAX_TRAITS, newNode, traitList } from '../api/nodes/schema.js';
import { dictionary, flag, type Json, object, orDefault, orNull, text, uuid } from '../api/values.js';
import { RESTING_STATES } from '../node/states.js';

const MAX_RECORDS = 200;

export const recordList = orDefault(z.array(object, 'must be a list').max(MAX_RECORDS), [] as Json[]);
const note = orNull(text.max(4096));

export const importedNode = newNode.extend({
  driver: orNull(text),
  provision_state: orDefault(
    z.enum(RESTING_STATES, `must be one of: ${RESTING_STATES.join(', ')}`),
    'enroll',
  ),
  power_state: orNull(z.enum(['power on', 'power off'], 'must be "power on" or "power off"')),
  traits: orDefault(traitList.max(MAX_TRAITS), [] as string[]).transform((traits) =>
    [...new Set(traits)].sort(),
  ),
  protected: orDefault(flag, false),
  protected_reason: note,
  maintenance_reason: note,
  fault: note,
  last_error: orNull(text),
  raid_config: dictionary,
  target_raid_config: dictionary,
  ports: recordList,
  portgroups: recordList,
  volume_connectors: recordList,
  volume_targets: recordList,
  allocation: orNull(askedFields.extend({ uuid })),
});

export type Imported = z.output<typeof importedNode>;
