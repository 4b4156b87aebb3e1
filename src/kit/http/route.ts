import { Hono } from 'hono';
import type { z } from 'zod';
import { quote } from '../../base/text.js';
import type { Services } from '../services.js';
import type { ApiContext, ApiEnv } from './context.js';
import { readBody, readQuery } from './input.js';
import { masked } from './json-answer.js';

/** By status: the schema of a JSON answer, or the media types of a text answer. */
export type Answers = Readonly<Record<number, z.ZodType | readonly string[]>>;

export interface JsonAnswer<Status = number, Body = unknown> {
  readonly status: Status;
  readonly body: Body;
  readonly headers?: Record<string, string>;
}

/** What a handler may return. A `Response` is for text, and for the 202 that `pendingAnswer` makes. */
export type AnswerOf<Declared extends Answers> = {
  [Status in keyof Declared]: Declared[Status] extends z.ZodType
    ? JsonAnswer<Status, z.output<Declared[Status]>> | (Status extends 202 ? Response : never)
    : Response;
}[keyof Declared];

/**
 * What a handler is given. `query` and `body` throw a 400 `Problem` if the input fails its schema. They are
 * functions so that a handler can first look up what the path names, and answer 404 ahead of 400.
 */
export interface RouteRequest<Query = unknown, Body = unknown> {
  readonly c: ApiContext;
  readonly services: Services;
  query(): Query;
  body(): Body;
}

/** One route. The same declaration checks the request, types the handler and fills the OpenAPI document. */
export interface Route<
  Query extends z.ZodObject | undefined = z.ZodObject | undefined,
  Body extends z.ZodType | undefined = z.ZodType | undefined,
  Declared extends Answers = Answers,
  Answer = JsonAnswer | Response,
> {
  /** OpenAPI's `operationId`, which generated clients use as the method's name. */
  readonly id: string;
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Absolute, in Hono's syntax, such as `/api/machines/:machine`. */
  readonly path: string;
  /** The heading under which the document lists the route. */
  readonly tag: string;
  readonly summary: string;
  readonly query?: Query;
  /** The optional request headers that the handler reads, each with its description. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Body;
  /** Default: JSON. `body()` reads only JSON, so a handler that takes other types calls `readText`. */
  readonly bodyTypes?: readonly string[];
  /** Any route may also throw a `Problem`. Give a schema a name with `.meta({ id })`. */
  readonly answers: Declared;
  handle(request: RouteRequest<Parsed<Query>, Parsed<Body>>): Answer | Promise<Answer>;
}

type Parsed<Schema> = Schema extends z.ZodType ? z.output<Schema> : undefined;

/** Declares a route. The compiler refuses a handler whose status or body is not among `answers`. */
export function route<
  Declared extends Answers,
  const Answer extends AnswerOf<Declared>,
  Query extends z.ZodObject | undefined = undefined,
  Body extends z.ZodType | undefined = undefined,
>(declaration: Route<Query, Body, Declared, Answer>): Route {
  return declaration as Route;
}

/** Each app has its own `Services`, so two apps in one process do not share routes. */
const mountedByApp = new WeakMap<Services, readonly Route[]>();

/** Turns declared routes into what `Feature.routes` returns. Secrets are masked in every JSON answer. */
export function mountRoutes(services: Services, routes: readonly Route[]): Hono<ApiEnv> {
  const hono = new Hono<ApiEnv>();
  for (const declared of routes) {
    const others = mountedRoutes(services);
    refuseClash(declared, others);
    mountedByApp.set(services, [...others, declared]);
    hono.on(declared.method, declared.path, (c) => respond(declared, c, services));
  }
  return hono;
}

/** The declared routes of all of an app's features, in the order in which they were mounted. */
export function mountedRoutes(services: Services): readonly Route[] {
  return mountedByApp.get(services) ?? [];
}

function refuseClash({ id, method, path }: Route, others: readonly Route[]): void {
  if (others.some((other) => other.id === id)) throw new Error(`Two routes have the id ${quote(id)}`);
  if (others.some((other) => other.method === method && other.path === path))
    throw new Error(`The route ${method} ${path} is declared twice`);
}

async function respond(declared: Route, c: ApiContext, services: Services): Promise<Response> {
  const answer = await declared.handle({
    c,
    services,
    query: () => declared.query && readQuery(c, declared.query),
    body: () => declared.body && readBody(c, declared.body),
  });
  return isResponse(answer) ? answer : masked(answer.body, answer.status, answer.headers);
}

/** Not `instanceof Response`, which would miss the stand-in that `masked` returns. */
function isResponse(answer: JsonAnswer | Response): answer is Response {
  return answer.headers instanceof Headers;
}
