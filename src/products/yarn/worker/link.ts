import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import type { CallOptions, Connection } from '../../../client/index.js';
import { ApiError, ConnectionError } from '../../../client/index.js';
import { backoff, type Logger, messageOf } from '../../../kit/index.js';
import { WORKERS_PATH } from '../protocol.js';

/** Asks for errors in the form that `Connection` reads, in place of Hadoop's. */
export const PROBLEMS = { accept: 'application/json, application/problem+json' };

const RETRY = { first: 100, longest: 3000 };

/** What a restarting service, or a gateway before it, may answer. */
const isTransient = (error: unknown): boolean =>
  error instanceof ConnectionError ||
  (error instanceof ApiError && (error.status >= 500 || [408, 429].includes(error.status)));

/** A worker's calls to the service. Each is repeated for as long as the service is away. */
export class Link {
  #isDown = false;

  constructor(
    readonly connection: Connection,
    private readonly log: Logger,
  ) {}

  async call<Answer>(
    method: string,
    path: string,
    schema: z.ZodType<Answer>,
    options: CallOptions,
  ): Promise<Answer> {
    for (let attempt = 1; ; attempt++) {
      try {
        const body = await this.#request(method, path, options);
        const answer = schema.safeParse(body);
        if (!answer.success)
          throw new ConnectionError(`${this.connection.url} did not answer as Statehouse does.`);
        if (this.#isDown) this.log.info('The service answers again.');
        this.#isDown = false;
        return answer.data;
      } catch (error) {
        if (!isTransient(error)) throw error;
        if (!this.#isDown)
          this.log.warn('The service does not answer. Trying again until it does.', {
            error: messageOf(error),
          });
        this.#isDown = true;
      }
      await sleep(backoff(attempt, RETRY), undefined, { signal: options.signal });
    }
  }

  /** With a signal of its own, since Node 20 keeps a trace of every signal derived from a long-lived one. */
  async #request(method: string, path: string, { signal, ...options }: CallOptions): Promise<unknown> {
    const own = new AbortController();
    const abort = (): void => own.abort(signal?.reason);
    signal?.throwIfAborted();
    signal?.addEventListener('abort', abort);
    try {
      return await this.connection.request(method, WORKERS_PATH + path, {
        ...options,
        headers: PROBLEMS,
        signal: own.signal,
      });
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  }
}
