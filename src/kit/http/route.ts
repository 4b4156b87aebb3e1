import type { z } from 'zod';
import type { Services } from '../services.js';
import type { ApiContext } from './context.js';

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
