import { BlockList, isIPv6 } from 'node:net';
import { z } from 'zod';
import { readEnv } from '../../../kit/index.js';
import {
  ERASE_DEFAULTS,
  ERASE_OPTIONS,
  type EraseOptions,
  eraseFault,
  kernelArguments,
  stepPriorities,
} from '../drivers/agent-options.js';
import type { NamedStep } from '../node/operation.js';
import { BOOT_FILES, type BootDefaults, variableOf } from './source.js';

/** How servers boot the agent, how it finds us, and what it is told. */
export interface AgentSettings {
  readonly boot: BootDefaults;
  readonly erase: EraseOptions;
  readonly cleanPriorities: readonly NamedStep[];
  /** Where servers reach the service. */
  readonly publicUrl: string | undefined;
  /** Where BMCs reach it, if that differs. */
  readonly mediaUrl: string | undefined;
  readonly provisioningNetworks: BlockList | undefined;
  readonly trustedProxies: BlockList | undefined;
}

const webUrl = z.url({ protocol: /^https?$/, error: 'must be an http(s) URL' });
const isoUrl = z.url({
  protocol: /^(https?|nfs|cifs|smb)$/,
  error: 'must be an http, https, nfs or cifs URL',
});

/** It goes into kernel arguments, so it holds nothing that would need quoting. */
export const baseUrl = webUrl
  .regex(/^[\w:/.[\]~%+-]+$/, 'must have no query, credentials or unusual characters')
  .transform((url) => url.replace(/\/+$/, ''));

const networks = z
  .string()
  .transform((text) => text.split(/[\s,;]+/).filter(Boolean))
  .pipe(
    z.array(
      z.union(
        [z.cidrv4(), z.cidrv6(), z.ipv4(), z.ipv6()],
        'must be a network such as 10.0.0.0/24, or an address',
      ),
    ),
  )
  .transform((entries): BlockList => {
    const list = new BlockList();
    for (const [address = '', bits] of entries.map((entry) => entry.split('/'))) {
      const family = isIPv6(address) ? 'ipv6' : 'ipv4';
      if (bits === undefined) list.addAddress(address, family);
      else list.addSubnet(address, Number(bits), family);
    }
    return list;
  });

export function readAgentSettings(env: NodeJS.ProcessEnv): AgentSettings {
  const given = readEnv(env, {
    STATEHOUSE_PUBLIC_URL: baseUrl.optional(),
    STATEHOUSE_MEDIA_URL: baseUrl.optional(),
    STATEHOUSE_PROVISIONING_NETWORKS: networks.optional(),
    STATEHOUSE_TRUSTED_PROXIES: networks.optional(),
    STATEHOUSE_CLEAN_STEP_PRIORITIES: stepPriorities.default([]),
    WEBSITE_HOSTNAME: z.string().optional(),
  });
  const files = Object.fromEntries(BOOT_FILES.map((key) => [key, key.endsWith('_iso') ? isoUrl : webUrl]));
  const boot: BootDefaults = readDefaults(env, { ...files, kernel_append_params: kernelArguments });
  const erase = { ...ERASE_DEFAULTS, ...readDefaults(env, ERASE_OPTIONS) };
  const fault = bootDefaultsFault(boot) ?? eraseFault(erase);
  if (fault) throw new Error(`Bad settings. ${fault}.`);
  return {
    boot,
    erase,
    cleanPriorities: given.STATEHOUSE_CLEAN_STEP_PRIORITIES,
    publicUrl: given.STATEHOUSE_PUBLIC_URL ?? (given.WEBSITE_HOSTNAME && `https://${given.WEBSITE_HOSTNAME}`),
    mediaUrl: given.STATEHOUSE_MEDIA_URL,
    provisioningNetworks: given.STATEHOUSE_PROVISIONING_NETWORKS,
    trustedProxies: given.STATEHOUSE_TRUSTED_PROXIES,
  };
}

/** The service-wide values of some keys of `driver_info`. */
function readDefaults<Shape extends Record<string, z.ZodType>>(
  env: NodeJS.ProcessEnv,
  shape: Shape,
): Partial<z.output<z.ZodObject<Shape>>> {
  const keys = Object.entries(shape);
  const given = readEnv(
    env,
    Object.fromEntries(keys.map(([key, schema]) => [variableOf(key), schema.optional()])),
  );
  const values = keys.map(([key]) => [key, given[variableOf(key)]]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}

function bootDefaultsFault(boot: BootDefaults): string | undefined {
  for (const agent of ['deploy', 'rescue'] as const) {
    const [iso, kernel, ramdisk] = [`${agent}_iso`, `${agent}_kernel`, `${agent}_ramdisk`] as const;
    if (!boot[kernel] !== !boot[ramdisk]) return `Set both ${variableOf(kernel)} and ${variableOf(ramdisk)}`;
    if (boot[iso] && boot[kernel]) return `Set ${variableOf(iso)} or ${variableOf(kernel)}, not both`;
    if (boot[iso] && boot.kernel_append_params)
      return `STATEHOUSE_KERNEL_APPEND_PARAMS cannot be added to the prebuilt ${variableOf(iso)}`;
  }
  return undefined;
}
