import { lookup } from 'node:dns/promises';
import { delimiter, join, resolve } from 'node:path';
import ipaddr from 'ipaddr.js';
import { DATA_FILE, readOrCreateKeys } from './data-folder.js';
import { CONCURRENT_ACTIVITIES } from './engine/index.js';

export interface ListenAddress {
  address: string;
  loopback: boolean;
}

/** Resolves the name once, so that the address checked here is the one that gets bound. */
export async function chooseAddress(host: string): Promise<ListenAddress> {
  const name = host.trim().replace(/^\[(.*)\]$/, '$1');
  const found = name && (await lookup(name).catch(() => undefined));
  if (!found) throw new Error(`Cannot listen on "${host}": it is not an address or a known host name.`);
  const loopback = ipaddr.process(found.address).range() === 'loopback';
  if (
    !loopback &&
    !process.env.STATEHOUSE_CREDENTIALS?.trim() &&
    !process.env.STATEHOUSE_OIDC_ISSUER?.trim()
  ) {
    throw new Error(
      `Refusing to listen on ${host} without credentials: anyone who could reach it could control your servers. ` +
        'Set STATEHOUSE_CREDENTIALS to name:role:secret, such as admin:operator:<a long random secret>, ' +
        'or leave out --host to listen on 127.0.0.1.',
    );
  }
  return { address: found.address, loopback };
}

/** The app reads its settings from the environment on every host. */
export function exportSettings(
  folder: string,
  { loopback }: ListenAddress,
  machines: readonly string[],
): void {
  const { env } = process;
  env.STATEHOUSE_SQLITE_FILE = join(folder, DATA_FILE);
  if (loopback) env.STATEHOUSE_LOOPBACK_ONLY = 'true';
  else delete env.STATEHOUSE_LOOPBACK_ONLY;
  if (!env.STATEHOUSE_ENCRYPTION_KEY?.trim()) env.STATEHOUSE_ENCRYPTION_KEY = readOrCreateKeys(folder);
  if (!env.STATEHOUSE_HOOK_SLOTS?.trim()) env.STATEHOUSE_HOOK_SLOTS = String(CONCURRENT_ACTIVITIES);
  if (Number(env.STATEHOUSE_HOOK_SLOTS) > CONCURRENT_ACTIVITIES)
    throw new Error(`STATEHOUSE_HOOK_SLOTS is at most ${CONCURRENT_ACTIVITIES} on the embedded host.`);
  if (machines.length > 0) env.STATEHOUSE_MACHINES = machines.map((file) => resolve(file)).join(delimiter);
}
