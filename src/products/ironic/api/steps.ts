import { z } from 'zod';
import { object, text, wholeNumber } from './values.js';

const step = {
  interface: z.enum(['power', 'management', 'deploy', 'bios', 'raid', 'firmware']),
  step: text.min(1, 'must not be empty').max(255),
};

/** A step of manual cleaning or of servicing. */
export const manualStep = z.strictObject({ ...step, args: object.optional() });

export const deployStep = z.strictObject({ ...step, args: object, priority: wholeNumber(0) });
