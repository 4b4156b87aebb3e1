import { maskSealed } from '../../base/secrets.js';

/**
 * As much of a `Response` as Hono uses. A real one wraps its text in a stream that the trigger would only
 * drain again, which is a fifth of the cost of a request.
 */
export class TextAnswer {
  constructor(
    readonly content: string,
    readonly status: number,
    readonly headers: Headers,
  ) {}

  /** For when Hono copies the answer. */
  get body(): Response['body'] {
    return new Response(this.content).body;
  }
}

/** A JSON answer with every sealed secret masked. */
export function masked(body: unknown, status = 200, headers: Record<string, string> = {}): Response {
  const allHeaders = new Headers({ 'Content-Type': 'application/json', ...headers });
  return new TextAnswer(maskSealed(JSON.stringify(body)), status, allHeaders) as unknown as Response;
}
