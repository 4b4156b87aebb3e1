import { z } from 'zod';
import type { NamedStep } from '../node/operation.js';

// What an operator may tell the agent, for one node in `driver_info` or for all in the service's settings.

const flag = z.stringbool('must be true or false');
const count = (least: number): z.ZodType<number> => {
  const message = `must be a whole number from ${least} to 100`;
  return z.coerce.number(message).int(message).min(least, message).max(100, message);
};

/** Under the names that the agent reads. */
export const ERASE_OPTIONS = {
  agent_continue_if_secure_erase_failed: flag,
  agent_erase_skip_read_only: flag,
  agent_erase_devices_iterations: count(0),
  agent_erase_devices_zeroize: flag,
  agent_enable_ata_secure_erase: flag,
  agent_enable_nvme_secure_erase: flag,
  disk_erasure_concurrency: count(1),
};
export type EraseOptions = {
  readonly [Name in keyof typeof ERASE_OPTIONS]: z.output<(typeof ERASE_OPTIONS)[Name]>;
};

/** Ironic's. */
export const ERASE_DEFAULTS: EraseOptions = {
  agent_continue_if_secure_erase_failed: false,
  agent_erase_skip_read_only: false,
  agent_erase_devices_iterations: 1,
  agent_erase_devices_zeroize: true,
  agent_enable_ata_secure_erase: true,
  agent_enable_nvme_secure_erase: true,
  disk_erasure_concurrency: 4,
};

export function eraseFault(options: EraseOptions): string | undefined {
  return options.agent_erase_devices_iterations === 0 && !options.agent_erase_devices_zeroize
    ? 'With agent_erase_devices_iterations 0 and agent_erase_devices_zeroize false, an erase would write nothing'
    : undefined;
}

const PRIORITY = /^(?:(\w+)\.)?(\w+)\s*[:=]\s*(\d{1,6})$/;

/** `deploy.erase_devices:0, burnin_cpu:50`, or the same as a JSON object. */
export const stepPriorities = z.string().transform((text, context): NamedStep[] =>
  text
    .replace(/[{}[\]"']/g, '')
    .split(/[,;\n]/)
    .filter((entry) => entry.trim() !== '')
    .map((entry) => {
      const [, kind = 'deploy', step = '', priority] = PRIORITY.exec(entry.trim().toLowerCase()) ?? [];
      if (priority === undefined)
        context.addIssue('must list steps and priorities, such as deploy.erase_devices:0');
      return { interface: kind, step, priority: Number(priority) };
    }),
);

/** Linux takes 2,048 characters, and ours need the rest. */
const LONGEST_ARGUMENTS = 1500;

export const kernelArguments = z
  .string()
  .transform((text) => text.replace(/\s+/g, ' '))
  .pipe(
    z
      .string()
      .max(LONGEST_ARGUMENTS, `must be at most ${LONGEST_ARGUMENTS} characters`)
      .regex(/^[ -~]*$/, 'must be plain ASCII')
      // GRUB would pass them on with a backslash added, and isolinux without.
      .regex(/^[^'\\]*$/, 'must hold no single quote or backslash: quote a value with "')
      .refine((text) => text.split('"').length % 2 === 1, 'has a " that is not closed')
      .refine(
        (text) => !/(^|[ "])(ipa-api-url|ipa-agent-token|boot_method|ir_pub_id|initrd)=/.test(text),
        'must not set ipa-api-url, ipa-agent-token, boot_method, ir_pub_id or initrd, which the service sets',
      ),
  );
