import type { RedfishDriverInfo } from './driver-info.js';
import { BmcError } from './errors.js';
import type { Reply } from './reply.js';
import { collection, serviceRoot, session } from './resources.js';
import type { Call, Transport } from './transport.js';

interface Session {
  headers: { 'x-auth-token': string };
  path: string | undefined;
}

/** Marks our sessions, so that one left by a killed process can be found and closed. */
const SESSION_CONTEXT = 'statehouse';
const MAX_SESSIONS_EXAMINED = 16;

/** Sessions that steps in this process are using: the nodes of one chassis share a BMC. */
const inUse = new Set<string>();

/**
 * Authenticates calls. Basic comes first, since it leaves nothing behind when the process dies, and a
 * BMC with its few session slots full locks everyone out.
 */
export class Login {
  #useSessions: boolean;
  #session: Promise<Session> | undefined;
  #swept = false;
  #closed = false;
  readonly #opened: string[] = [];

  constructor(
    private readonly transport: Transport,
    private readonly info: RedfishDriverInfo,
  ) {
    this.#useSessions = info.redfish_auth_type === 'session' && transport.basic !== undefined;
  }

  get method(): 'session' | 'basic' | 'none' {
    if (this.#useSessions) return 'session';
    return this.transport.basic ? 'basic' : 'none';
  }

  async send(call: Call): Promise<Reply> {
    if (this.#useSessions) return this.#sendInSession(call);
    const { basic } = this.transport;
    const reply = await this.#sendWith(call, basic ? { authorization: basic } : {});
    if (reply.status !== 401) return reply;
    // If it offers Basic the password is wrong, and a second try would only hasten a lockout.
    const offersBasic = /\bbasic\b/i.test(reply.headers['www-authenticate'] ?? '');
    if (!basic || offersBasic || this.info.redfish_auth_type === 'basic') throw this.#rejection(reply);
    this.#useSessions = true;
    return this.#sendInSession(call);
  }

  /** Never throws: the step's own outcome matters more, and the next login sweeps up. */
  async close(): Promise<void> {
    this.#closed = true;
    const open = await this.#session?.catch(() => undefined);
    this.#session = undefined;
    for (const key of this.#opened) inUse.delete(key);
    if (!open?.path) return;
    await this.#sendWith({ method: 'DELETE', path: open.path, cleanup: true }, open.headers).catch(() => {});
  }

  #sendWith(call: Call, credentials: Record<string, string>): Promise<Reply> {
    return this.transport.send({ ...call, headers: { ...call.headers, ...credentials } });
  }

  async #sendInSession(call: Call, mayRenew = true): Promise<Reply> {
    // A read may outlive its step, when another beside it has failed. Nobody would close its session.
    if (this.#closed) throw new BmcError('busy', 'The session with the BMC has been closed');
    this.#session ??= this.#open();
    const used = this.#session;
    const reply = await this.#sendWith(call, (await used).headers);
    if (reply.status !== 401) return reply;
    if (!mayRenew) throw new BmcError('busy', `The BMC keeps dropping new sessions (${reply.summary})`);
    if (this.#session === used) this.#session = undefined;
    return this.#sendInSession(call, false);
  }

  async #open(): Promise<Session> {
    const { root } = this.info.redfish_address;
    // The SessionService needs a login itself, so only the root can say where to log in.
    const links = serviceRoot.parse(
      (await this.transport.send({ method: 'GET', path: root })).json ?? {},
    ).Links;
    const path = links?.Sessions ?? `${root}SessionService/Sessions`;
    const body = { UserName: this.info.redfish_username, Password: this.info.redfish_password ?? '' };

    let reply = await this.transport.send({
      method: 'POST',
      path,
      body: { ...body, Context: SESSION_CONTEXT },
    });
    if (reply.status === 400) reply = await this.transport.send({ method: 'POST', path, body });
    const wasFallback = this.info.redfish_auth_type !== 'session';
    if (!reply.ok) {
      const error = reply.toError('to open a session');
      const rejected = [400, 401].includes(reply.status) || (wasFallback && !error.transient);
      throw rejected ? this.#rejection(reply) : error;
    }
    const token = reply.headers['x-auth-token'];
    if (!token) throw new BmcError('protocol', 'The BMC accepted the login but gave no X-Auth-Token');

    const link = reply.headers.location ?? reply.json?.['@odata.id'];
    const opened = {
      headers: { 'x-auth-token': token },
      path: typeof link === 'string' ? this.transport.pathOf(link) : undefined,
    };
    if (opened.path) {
      this.#opened.push(this.#keyOf(opened.path));
      inUse.add(this.#keyOf(opened.path));
    }
    await this.#sweep(path, opened).catch(() => {});
    return opened;
  }

  /** Closes our abandoned sessions. Another process that was still using one just logs in again. */
  async #sweep(sessionsPath: string, own: Session): Promise<void> {
    if (this.#swept || !own.path) return;
    this.#swept = true;
    const read = async (path: string): Promise<unknown> =>
      (await this.#sendWith({ method: 'GET', path }, own.headers)).json;
    const { Members } = collection.parse(await read(sessionsPath));
    for (const path of Members.slice(-MAX_SESSIONS_EXAMINED)) {
      if (inUse.has(this.#keyOf(path))) continue;
      const { Context, UserName } = session.parse(await read(path));
      if (Context !== SESSION_CONTEXT || UserName !== this.info.redfish_username) continue;
      await this.#sendWith({ method: 'DELETE', path }, own.headers);
    }
  }

  #keyOf(link: string): string {
    return this.info.redfish_address.origin + this.transport.pathOf(link).replace(/\/$/, '');
  }

  #rejection(reply: Reply): BmcError {
    const cause = this.transport.basic
      ? 'wrong user name or password; check redfish_username and redfish_password'
      : 'it needs a user name and password; set redfish_username and redfish_password';
    return new BmcError('credentials', `Authentication with the BMC failed: ${cause} (${reply.summary})`, {
      status: reply.status,
      bmcMessage: reply.message || undefined,
    });
  }
}
