import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';

export interface CallerOptions {
  /** The service's URL, as it would be baked into an ISO. */
  readonly api: string;
  /** The server's MAC addresses. */
  readonly macs: readonly string[];
  /** From the boot media. Without one, lookup has to give it. */
  readonly token?: string;
  /** From the boot media: where to post an inventory before anything else. */
  readonly inspectionUrl?: string;
}

const lookupAnswer = z.object({
  node: z.object({ uuid: z.string() }),
  config: z.object({ agent_token: z.string() }),
});

const RETRY_MS = 250;
const PLAIN_HEADERS = { 'content-type': 'application/json' };
const HEADERS = { ...PLAIN_HEADERS, 'x-openstack-ironic-api-version': '1.72' };

/** What a booted ISO says to the service: one lookup, then heartbeats. One of these lasts for one boot. */
export class Caller {
  node: string | undefined;
  token: string | undefined;
  readonly #off = new AbortController();

  constructor(private readonly options: CallerOptions) {}

  /** Aborts when the server is powered off. */
  get signal(): AbortSignal {
    return this.#off.signal;
  }

  /** As the real agent, it goes on whatever the answer. */
  async inspect(inventory: object): Promise<void> {
    const { inspectionUrl, api } = this.options;
    if (inspectionUrl === undefined) return;
    const body = JSON.stringify({ inventory, error: null });
    await this.#persist(
      inspectionUrl.replace(api, ''),
      body,
      (status) => status < 500 && status !== 409,
      PLAIN_HEADERS,
    );
  }

  /** Asks until the service knows this server. Throws if someone else has had the token. */
  async lookup(): Promise<void> {
    const path = `/v1/lookup?addresses=${this.options.macs.join(',')}`;
    const { text } = await this.#persist(path, undefined, (status) => status === 200);
    const { node, config } = lookupAnswer.parse(JSON.parse(text));
    const token = this.options.token ?? config.agent_token;
    if (token.length < 32) throw new Error('The token has been given out already');
    this.node = node.uuid;
    this.token = token;
  }

  /** Sends a heartbeat, again if the service is down, and gives the status of the answer. */
  async beat(fields: object = {}): Promise<number> {
    const body = JSON.stringify({ callback_url: '', agent_token: this.token, ...fields });
    return (await this.#persist(`/v1/heartbeat/${this.node}`, body, (status) => status < 500)).status;
  }

  powerOff(): void {
    this.#off.abort();
  }

  async #persist(
    path: string,
    body: string | undefined,
    isFinal: (status: number) => boolean,
    headers: Record<string, string> = HEADERS,
  ): Promise<{ status: number; text: string }> {
    const { signal } = this;
    const request = { method: body === undefined ? 'GET' : 'POST', headers, body };
    for (;;) {
      signal.throwIfAborted();
      const answer = await fetch(this.options.api + path, request)
        .then(async (response) => ({ status: response.status, text: await response.text() }))
        .catch(() => undefined);
      if (answer && isFinal(answer.status)) return answer;
      await sleep(RETRY_MS, undefined, { signal });
    }
  }
}
