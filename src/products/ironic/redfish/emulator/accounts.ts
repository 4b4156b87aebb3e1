import { randomUUID } from 'node:crypto';
import { basicAuthorization } from '../../../../kit/index.js';
import { type Answer, failure, NO_CONTENT, notFound } from './answers.js';
import { keyOf, linkTo } from './documents.js';
import type { Quirk } from './quirks.js';
import type { BmcRequest } from './types.js';

interface Session {
  path: string;
  context: string | undefined;
  uses: number;
}

const FEW_SESSIONS = 8;

/** One account, reached by Basic or by sessions. */
export class Accounts {
  readonly sessions = new Map<string, Session>();
  #opened = 0;

  constructor(
    readonly username: string,
    public password: string,
    readonly sessionsPath: string,
    private readonly quirks: Set<Quirk>,
  ) {}

  /** Undefined if the request may go on. */
  challenge({ headers }: BmcRequest): Answer | undefined {
    const token = String(headers['x-auth-token']);
    const session = this.sessions.get(token);
    if (session && this.quirks.has('sessions-expire') && ++session.uses > 3) this.sessions.delete(token);
    const basic = headers.authorization === basicAuthorization(this.username, this.password);
    return this.sessions.has(token) || (basic && !this.quirks.has('sessions-only'))
      ? undefined
      : this.#unauthorized();
  }

  login({ body = {} }: BmcRequest): Answer {
    if ('Context' in body && this.quirks.has('no-session-context')) {
      return failure(400, 'PropertyUnknown', 'Context is not a property.');
    }
    if (body.UserName !== this.username || body.Password !== this.password) return this.#unauthorized();
    if (this.quirks.has('few-sessions') && this.sessions.size >= FEW_SESSIONS) {
      return failure(503, 'RAC0218', 'No more sessions can be opened.');
    }
    const token = randomUUID();
    const path = `${this.sessionsPath}/${++this.#opened}`;
    this.sessions.set(token, { path, context: body.Context, uses: 0 });
    return { status: 201, headers: { 'x-auth-token': token, location: path }, body: linkTo(path) };
  }

  /** Serves the collection of sessions and its members. */
  serve({ method, path }: BmcRequest): Answer {
    if (keyOf(path) === this.sessionsPath) {
      return {
        status: 200,
        body: { Members: [...this.sessions.values()].map((session) => linkTo(session.path)) },
      };
    }
    const [token = '', session] = [...this.sessions].find(([, each]) => each.path === keyOf(path)) ?? [];
    if (!session) return notFound(path);
    if (method !== 'DELETE')
      return { status: 200, body: { UserName: this.username, Context: session.context } };
    this.sessions.delete(token);
    return NO_CONTENT;
  }

  #unauthorized(): Answer {
    const headers = this.quirks.has('sessions-only')
      ? undefined
      : { 'www-authenticate': 'Basic realm="BMC"' };
    return { ...failure(401, 'NoValidSession', 'The credentials were not accepted.'), headers };
  }
}
