import { directHttpHandler } from '../../src/host/direct-http.js';
import { SECOND } from './clock.js';
import type { Workers } from './workers.js';
import type { World } from './world.js';

export interface Reply {
  /** 0 if the worker died before it answered. */
  readonly status: number;
  readonly body: any;
}

export interface Extras {
  readonly headers?: Record<string, string>;
  /** The answer is meant to hold a secret, as a lookup's does. */
  readonly confidential?: boolean;
}

/** The request may or may not have been queued. */
export const isUnknown = ({ status }: Reply): boolean => status === 0 || status === 503;

/** A caller of the HTTP API. */
export class Client {
  readonly credential: string;

  constructor(
    private readonly world: World,
    private readonly workers: Workers,
  ) {
    this.credential = world.plant('planted-credential');
  }

  async once(method: string, path: string, body?: unknown, extras: Extras = {}): Promise<Reply> {
    const { world } = this;
    const call = {
      method,
      url: `http://localhost${path}`,
      headers: {
        host: 'localhost',
        authorization: `Bearer ${this.credential}`,
        'content-type': 'application/json',
        'x-openstack-ironic-api-version': 'latest',
        ...extras.headers,
      },
      body: body === undefined ? undefined : Buffer.from(JSON.stringify(body)),
    };
    await world.clock.sleep(world.latency());
    const answer = await this.workers.run((app) => directHttpHandler(app)(call));
    const status = answer?.status ?? 0;
    const text = answer ? Buffer.from(answer.body).toString() : '';
    world.note(`http ${method} ${path} ${status}`, extras.confidential ? '' : text);
    world.expect(status < 500 || status === 503, 1, () => `${method} ${path} got ${status}: ${text}`);
    return { status, body: text ? JSON.parse(text) : undefined };
  }

  /** Repeats the request until the service has answered it. */
  async insist(method: string, path: string, body?: unknown, extras: Extras = {}): Promise<Reply> {
    for (let pause = SECOND; ; pause = Math.min(pause * 2, 60 * SECOND)) {
      const reply = await this.once(method, path, body, extras);
      if (!isUnknown(reply)) return reply;
      await this.world.clock.sleep(pause);
    }
  }

  /** For a request that nothing can stand in the way of. */
  async must(method: string, path: string, body?: unknown, extras: Extras = {}): Promise<any> {
    const reply = await this.insist(method, path, body, extras);
    if (reply.status < 300) return reply.body;
    return this.world.abort(
      'settles',
      `${method} ${path} got ${reply.status}: ${JSON.stringify(reply.body)}`,
    );
  }
}
