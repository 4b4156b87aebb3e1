import {
  etagOf,
  type Instances,
  Problem,
  type RequestOptions,
  type Services,
} from '../../../../kit/index.js';
import { nodesIn } from '../../node/instances.js';
import { ignoreNotFound } from '../answers.js';
import { explainDuplicate, findByIdent } from '../identity.js';
import type { Patch } from '../json-patch.js';
import { noSuchNode } from '../nodes/lookup.js';
import type { Json } from '../values.js';
import { OLDEST } from '../versions.js';
import type { RecordKind, Stored } from './kind.js';

/** Reads and writes the records of one kind. */
export class Records<Data extends Json> {
  readonly instances: Instances<string, Data>;

  constructor(
    private readonly services: Services,
    private readonly kind: RecordKind<Data>,
  ) {
    this.instances = services.instances(kind.machine);
  }

  async get(ident: string, status = 404, version = OLDEST): Promise<Stored<Data>> {
    const { noun, namedSince = Infinity } = this.kind;
    const record = await findByIdent(this.instances, ident, { noun, named: version >= namedSince }, version);
    if (record) return record;
    throw new Problem(
      status,
      'not-found',
      `${noun[0]?.toUpperCase()}${noun.slice(1)} ${ident} could not be found.`,
    );
  }

  create(id: string, data: Data, caller: RequestOptions): Promise<Stored<Data>> {
    return this.write(id, caller, () => this.instances.create({ id, data }, caller));
  }

  patch(id: string, patch: Patch, caller: RequestOptions): Promise<Stored<Data>> {
    return this.write(id, caller, () => this.instances.send(id, { name: 'patch', data: patch }, caller));
  }

  /** Deletes a record whose node is gone, and says whether it did. */
  async dropIfOrphaned(record: Stored<Data>, caller: RequestOptions): Promise<boolean> {
    const { id, data } = record;
    if (typeof data.node_uuid !== 'string' || (await nodesIn(this.services).find(data.node_uuid)))
      return false;
    try {
      await this.instances.delete(id, { ...caller, ifMatch: [etagOf(record)] }).catch(ignoreNotFound);
      return true;
    } catch (error) {
      // It has just been moved, perhaps to a node that exists.
      if (error instanceof Problem && error.status === 412) return false;
      throw error;
    }
  }

  private async write(
    id: string,
    caller: RequestOptions,
    attempt: () => Promise<{ instance: Stored<Data> }>,
  ): Promise<Stored<Data>> {
    const { instance } = await attempt()
      .catch(async (error) => {
        if (await this.dropOrphanedRival(id, error, caller)) return attempt();
        throw error;
      })
      .catch(explainDuplicate(this.kind.noun, id));
    // The node's own deletion may have looked for its records just before this one was stored.
    if (await this.dropIfOrphaned(instance, caller)) throw noSuchNode(String(instance.data.node_uuid), 400);
    return instance;
  }

  /** A crash can come between deleting a node and deleting its records. They must not keep their addresses. */
  private async dropOrphanedRival(id: string, error: unknown, caller: RequestOptions): Promise<boolean> {
    if (!(error instanceof Problem) || !['exists', 'not-unique'].includes(error.code)) return false;
    const rival = await this.instances.find(String(error.options.fields?.owner ?? id));
    return rival !== undefined && this.dropIfOrphaned(rival, caller);
  }
}
