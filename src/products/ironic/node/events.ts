import { type EventDefinitions, fromNames } from '../../../index.js';
import { editEvents } from '../api/nodes/edits.js';
import { sealSteps } from '../api/sealing.js';
import { observationPayload } from '../fleet/drift.js';
import { ticketPayload } from '../fleet/slots.js';
import { serverEvents } from '../servers/commands.js';
import { heartbeatPayload, inventoryPayload, lookupPayload } from './callbacks.js';
import { VERB_EVENTS } from './event-names.js';
import { failPayload } from './outcomes.js';
import * as payloads from './payloads.js';
import { progressPayload, reportPayload, runningPayload } from './report.js';

const VERB_SEALING = { secrets: payloads.VERB_SECRETS, sealNested: sealSteps };

export const NODE_EVENTS = {
  ...fromNames(VERB_EVENTS, () => ({ data: payloads.verbOptions, ...VERB_SEALING })),
  done: { internal: true },
  fail: { internal: true, data: failPayload },
  wait: { internal: true },
  resume: { internal: true },
  hold: { internal: true },

  provision: { data: payloads.provisionPayload, ...VERB_SEALING },
  cancel: {},
  set_maintenance: { data: payloads.maintenancePayload },
  power: { data: payloads.powerPayload },
  set_boot_device: { data: payloads.bootDevicePayload },
  set_boot_mode: { data: payloads.bootModePayload },
  set_secure_boot: { data: payloads.secureBootPayload },
  set_indicator: { data: payloads.indicatorPayload },
  inject_nmi: {},
  attach_image: { data: payloads.attachImagePayload, secrets: ['image_url'] },
  detach_images: { data: payloads.detachImagesPayload },

  step: { internal: true, data: reportPayload },
  step_running: { internal: true, data: runningPayload },
  step_progress: { internal: true, data: progressPayload },
  step_failed: { internal: true },
  agent_changed: { internal: true },
  lookup: { internal: true, data: lookupPayload, secrets: ['token'] },
  heartbeat: { internal: true, data: heartbeatPayload },
  inventory: { internal: true, data: inventoryPayload },
  power_sync: { internal: true, data: observationPayload },
  slot_granted: { internal: true, data: ticketPayload },
  slot_deferred: { internal: true, data: ticketPayload },
  slot_wanted: { internal: true },
  ...editEvents,
  ...serverEvents,
} as const satisfies EventDefinitions;

export type NodeEvents = typeof NODE_EVENTS;
