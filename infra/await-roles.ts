import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { messageOf } from '../src/base/errors.js';

// A new role takes a while to apply. Until then the upload gets 403, which azd does not retry, and the app's
// references to the vault fail, which Azure looks at again only after a day.

const API_VERSION = '2022-03-01';
const MOST_LOOKS = 30;
/** Storage has no status to ask for. Its roles were assigned along with the vault's. */
const PAUSES_FOR_STORAGE = 3;

const referencesSchema = z.object({
  value: z.array(z.object({ properties: z.object({ status: z.string() }) })),
});

export interface Deployment {
  readonly appUrl: string;
  /** The function app's address in Resource Manager. */
  readonly resourceUrl: string;
  readonly pauseMs: number;
  token(): Promise<string>;
  say(line: string): void;
}

/** Waits until the app's identity can read the vault. It never stops a deployment, which may be what mends the app. */
export async function awaitRoles(deployment: Deployment): Promise<void> {
  const { appUrl, pauseMs, say } = deployment;
  const health = await fetch(`${appUrl}/health`, { signal: AbortSignal.timeout(30_000) }).catch(
    () => undefined,
  );
  if (health?.ok && (await health.text()).includes('"ready"')) return;
  say("Waiting for the app's roles to apply. This can take ten minutes.");
  try {
    for (let looks = 1; !(await readsVault(deployment)); looks++) {
      if (looks === MOST_LOOKS) throw new Error('it still cannot');
      await sleep(pauseMs);
    }
  } catch (error) {
    say(
      `It is not known that the app can read the vault: ${messageOf(error)}. If /health names a setting, run "azd deploy" again.`,
    );
  }
  await sleep(PAUSES_FOR_STORAGE * pauseMs);
}

/** Has Azure read the references again, and tells whether it could. */
async function readsVault({ resourceUrl, token }: Deployment): Promise<boolean> {
  const headers = { authorization: `Bearer ${await token()}` };
  async function call(method: string, path: string): Promise<Response> {
    const url = `${resourceUrl}/config/configreferences/appsettings${path}?api-version=${API_VERSION}`;
    const response = await fetch(url, { method, headers, signal: AbortSignal.timeout(60_000) });
    if (!response.ok) throw new Error(`Azure answered ${response.status}`);
    return response;
  }
  await call('POST', '/refresh');
  const { value } = referencesSchema.parse(await (await call('GET', '')).json());
  return value.length > 0 && value.every(({ properties }) => properties.status === 'Resolved');
}
