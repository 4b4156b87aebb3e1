import type { CallerOptions } from './caller.js';

/** The boot loaders' configuration comes before any large file. */
const HEAD_BYTES = 256 * 1024;

/** What a kernel that is booted from media built by the service would be told. Undefined for any other ISO. */
export async function readBootMedia(
  url: string,
): Promise<Pick<CallerOptions, 'api' | 'token' | 'inspectionUrl'> | undefined> {
  if (!/\/boot-[\da-f]{12}\.iso(\?|$)/.test(url)) return undefined;
  const response = await fetch(url, { headers: { range: `bytes=0-${HEAD_BYTES - 1}` } });
  const head = await response.text();
  const argument = (name: string): string | undefined => new RegExp(`${name}=([^\\s']+)`).exec(head)?.[1];
  const api = argument('ipa-api-url');
  if (!api) throw new Error(`The boot media could not be read (${response.status})`);
  return { api, token: argument('ipa-agent-token'), inspectionUrl: argument('ipa-inspection-callback-url') };
}
