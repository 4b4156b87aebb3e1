import { z } from 'zod';
import { bootMedia } from '../boot/stored-media.js';
import { HEALTH_STATES } from '../redfish/index.js';

export const offeredStep = z.object({
  interface: z.string().max(100),
  step: z.string().max(255),
  priority: z.number().catch(0),
  abortable: z.boolean().optional().catch(undefined),
  reboot_requested: z.boolean().optional().catch(undefined),
});

/** What the hook found while it did the current task. */
export const reportPayload = z.object({
  note: z.string().optional(),
  power: z.enum(['on', 'off']).optional(),
  bootMode: z.enum(['uefi', 'bios']).optional(),
  secureBoot: z.boolean().optional(),
  properties: z.record(z.string(), z.unknown()).optional(),
  offered: z.array(offeredStep).optional(),
  media: bootMedia.optional(),
  managers: z.unknown().optional(),
  /** How many steps of this kind the agent has had before. */
  stepsRun: z.number().optional(),
  health: z.enum(HEALTH_STATES).optional(),
  /** Versions, by component. */
  firmware: z.record(z.string(), z.string()).optional(),
  /** A digest of the URL of the firmware that was written. */
  flashedFrom: z.string().optional(),
  raidConfig: z.record(z.string(), z.unknown()).optional(),
  /** The agent that was running has gone. */
  isAgentLost: z.boolean().optional(),
  /** The steps cannot be done, and nothing is the matter with the server. */
  refusal: z.string().optional(),
});
export type Report = z.output<typeof reportPayload>;

/** `beats` is the count of heartbeats from before the look, so that one which came during it prompts another. */
export const runningPayload = z.object({ beats: z.number(), note: z.string().optional() });

export const progressPayload = reportPayload.pick({ firmware: true }).extend({ progress: z.string() });
