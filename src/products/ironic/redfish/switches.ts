import type { Connection } from './connection.js';
import { BmcError } from './errors.js';
import { type System, secureBoot } from './resources.js';
import { done, type StepResult } from './step.js';
import { readSystem } from './system.js';

/** Ironic's names. */
export type Indicator = 'on' | 'off' | 'blinking';

const LED_VALUES: Record<Indicator, string> = { on: 'Lit', off: 'Off', blinking: 'Blinking' };

export async function readSecureBoot(bmc: Connection, system: System): Promise<boolean | undefined> {
  return (await bmc.find(system.body.SecureBoot, secureBoot))?.body.SecureBootEnable;
}

export async function ensureSecureBoot(bmc: Connection, enabled: boolean): Promise<StepResult> {
  const current = await bmc.find((await readSystem(bmc)).body.SecureBoot, secureBoot);
  if ((current?.body.SecureBootEnable ?? false) === enabled) return done();
  if (!current) throw new BmcError('unsupported', 'The BMC does not offer secure boot');
  const reply = await bmc.patch(current, { SecureBootEnable: enabled });
  if (!reply.ok) throw reply.toError(`to turn secure boot ${enabled ? 'on' : 'off'}`);
  const after = await bmc.get(current.path, secureBoot);
  return done(
    after.body.SecureBootEnable === enabled
      ? undefined
      : 'the BMC accepted the secure boot change, which should show after the next boot',
  );
}

export function indicatorOf({ body }: System): Indicator | undefined {
  const led = (Object.keys(LED_VALUES) as Indicator[]).find((name) => LED_VALUES[name] === body.IndicatorLED);
  if (led || body.LocationIndicatorActive === undefined) return led;
  return body.LocationIndicatorActive ? 'on' : 'off';
}

export async function ensureIndicator(bmc: Connection, wanted: Indicator): Promise<StepResult> {
  const system = await readSystem(bmc);
  const current = indicatorOf(system);
  if (current === wanted) return done();
  if (current === undefined) throw new BmcError('unsupported', 'The BMC shows no indicator for this system');
  const change = system.body.IndicatorLED
    ? { IndicatorLED: LED_VALUES[wanted] }
    : { LocationIndicatorActive: wanted !== 'off' };
  const reply = await bmc.patch(system, change);
  if (!reply.ok) throw reply.toError(`to set the indicator to ${wanted}`);
  return done();
}
