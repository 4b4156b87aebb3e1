import type { HttpRequest, HttpResponseInit } from '@azure/functions';
import type { Hono } from 'hono';
import { Problem } from '../../base/problem.js';
import type { ApiEnv } from '../../kit/http/context.js';
import { problemDocument } from '../../kit/http/errors.js';
import { TextAnswer } from '../../kit/http/json-answer.js';

const NO_BODY = new Uint8Array();

/** Answers one Azure Functions request with the HTTP app. */
export async function answer(app: Hono<ApiEnv>, request: HttpRequest): Promise<HttpResponseInit> {
  const { url, method, headers } = request;
  const receive =
    method === 'GET' || method === 'HEAD' ? undefined : (): Promise<ArrayBuffer> => request.arrayBuffer();
  const hungUp = (): AbortSignal | undefined => (request as { hungUp?: () => AbortSignal }).hungUp?.();
  // Hono reads only these three, and building a whole Request costs more than most routes do.
  return toInit(
    await app.fetch({ url, method, headers } as unknown as Request, { body: NO_BODY, receive, hungUp }),
  );
}

/** For when the app cannot start. */
export function refuseToServe(cause: string): Promise<HttpResponseInit> {
  return toInit(problemDocument(new Problem(503, 'not-ready', cause)));
}

async function toInit(response: Response): Promise<HttpResponseInit> {
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    body: await bodyOf(response),
  };
}

/** An answer that states its own length stays a stream, which the embedded host sends as it is read. */
async function bodyOf(response: Response): Promise<HttpResponseInit['body']> {
  if (response instanceof TextAnswer) return response.content;
  return response.body && !response.headers.has('content-length') ? response.arrayBuffer() : response.body;
}
