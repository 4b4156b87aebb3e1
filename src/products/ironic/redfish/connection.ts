import pLimit from 'p-limit';
import { z } from 'zod';
import { parseDriverInfo, type RedfishDriverInfo } from './driver-info.js';
import { BmcError } from './errors.js';
import { Login } from './login.js';
import type { Reply } from './reply.js';
import { collection, type Resource, serviceRoot } from './resources.js';
import { type BmcOptions, Transport } from './transport.js';

const MAX_PAGES = 50;
const MAX_MEMBERS = 1000;
/** A BMC is a small computer; more than a few requests at once makes it slower. */
const PARALLEL_READS = 3;

export async function withConnection<T>(
  options: BmcOptions,
  use: (bmc: Connection) => Promise<T>,
): Promise<T> {
  const connection = new Connection(options);
  try {
    return await use(connection);
  } finally {
    await connection.login.close();
  }
}

/** Reads and writes one BMC's resources for the length of one activity. */
export class Connection {
  readonly info: RedfishDriverInfo;
  readonly login: Login;
  readonly checkServer: BmcOptions['checkServer'];
  /** Where the system is, once known. Steps carry it in their memo to skip discovery. */
  systemPath: string | undefined;
  readonly #transport: Transport;
  #root: Promise<z.output<typeof serviceRoot>> | undefined;

  constructor(options: BmcOptions) {
    this.info = parseDriverInfo(options.driverInfo);
    this.checkServer = options.checkServer;
    this.#transport = new Transport(options, this.info);
    this.login = new Login(this.#transport, this.info);
  }

  now(): number {
    return this.#transport.now();
  }

  mask(secret: string): void {
    this.#transport.mask(secret);
  }

  root(): Promise<z.output<typeof serviceRoot>> {
    const { origin, root } = this.info.redfish_address;
    this.#root ??= this.find(root, serviceRoot).then((found) => {
      if (found?.body.Systems ?? found?.body.RedfishVersion) return found.body;
      throw new BmcError(
        'protocol',
        `There is no Redfish service at ${origin}${root}; check redfish_address`,
      );
    });
    return this.#root;
  }

  /** Undefined if there is no link, or it dangles. */
  async find<T>(path: string | undefined, schema: z.ZodType<T>): Promise<Resource<T> | undefined> {
    if (path === undefined) return undefined;
    const reply = await this.login.send({ method: 'GET', path });
    if ([404, 410, 501].includes(reply.status)) return undefined;
    if (!reply.ok) throw reply.toError(`to show ${path}`);
    if (!reply.json) {
      throw new BmcError('protocol', `The answer for ${path} is not Redfish JSON; check redfish_address`);
    }
    const etags = [reply.headers.etag, reply.json['@odata.etag']].filter(
      (etag): etag is string => typeof etag === 'string' && /^[ -~]+$/.test(etag) && etag !== '""',
    );
    return { path, etags, body: schema.parse(reply.json) };
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<Resource<T>> {
    const found = await this.find(path, schema);
    if (found) return found;
    throw new BmcError('protocol', `The BMC no longer has ${path}`);
  }

  /** Reads those of the paths that exist, in order. */
  async findAll<T>(paths: string[], schema: z.ZodType<T>): Promise<Resource<T>[]> {
    const limit = pLimit(PARALLEL_READS);
    const reads = paths.map((path) => limit(() => this.find(path, schema)));
    const found = await Promise.all(reads).finally(() => limit.clearQueue());
    return found.filter((resource) => resource !== undefined);
  }

  async readMembers<T>(path: string | undefined, schema: z.ZodType<T>): Promise<Resource<T>[]> {
    return this.findAll(await this.members(path), schema);
  }

  async members(path: string | undefined): Promise<string[]> {
    const members = new Set<string>();
    const visited = new Set<string>();
    for (let next = path; next !== undefined && !visited.has(next); ) {
      visited.add(next);
      const page = await this.find(next, collection);
      for (const member of page?.body.Members ?? []) members.add(member);
      if (visited.size > MAX_PAGES || members.size > MAX_MEMBERS) {
        throw new BmcError('protocol', `${path} has over ${MAX_PAGES} pages or ${MAX_MEMBERS} members`);
      }
      next = page?.body['Members@odata.nextLink'];
    }
    return [...members];
  }

  post(path: string, body: object): Promise<Reply> {
    return this.login.send({ method: 'POST', path, body, fenced: true });
  }

  delete(path: string, body?: object): Promise<Reply> {
    return this.login.send({ method: 'DELETE', path, body, fenced: true });
  }

  /** BMCs disagree on which form of their own ETag they accept, so a refusal is met with the others. */
  async patch({ path, etags: [etag] }: Resource<unknown>, body: object): Promise<Reply> {
    const send = (tag: string | undefined): Promise<Reply> =>
      this.login.send({ method: 'PATCH', path, body, fenced: true, headers: tag ? { 'if-match': tag } : {} });
    const isEtagRefusal = ({ status }: Reply): boolean => status === 412 || status === 428;

    let reply = await send(etag);
    if (!isEtagRefusal(reply)) return reply;
    const { etags } = await this.get(path, z.unknown());
    const forms = new Set([...etags.flatMap((tag) => [tag, tag.replace(/^W\//, '')]), undefined]);
    forms.delete(etag);
    for (const form of forms) {
      reply = await send(form);
      if (!isEtagRefusal(reply)) break;
    }
    return reply;
  }
}
