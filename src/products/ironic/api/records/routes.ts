import { randomUUID } from 'node:crypto';
import type { Hono } from 'hono';
import { z } from 'zod';
import { type ApiContext, type ApiEnv, callerOf, parseInput, type Services } from '../../../../kit/index.js';
import { answer } from '../answers.js';
import { answerList, type Listable, type Paging, pagingParameters, readListQuery } from '../listing.js';
import { versionOf } from '../negotiation.js';
import { readNew, readPatch, refuseAsInvalid } from '../requests.js';
import { restoreMasked, sealFields, sealPatch } from '../sealing.js';
import { isObject, type Json, orNull, uuid } from '../values.js';
import { commonFields, type Getter, readSelection, View, viewerOf } from '../views.js';
import { type Filters, patchRecord, type RecordKind, type Stored } from './kind.js';
import { Records } from './records.js';

/** The handlers that every kind of record shares. */
export class RecordRoutes<Data extends Json> {
  protected readonly records: Records<Data>;
  private readonly listable: Listable<Data>;
  private readonly listQuery: z.ZodType<Paging>;
  private readonly newRecord: z.ZodType;

  constructor(
    protected readonly services: Services,
    protected readonly kind: RecordKind<Data>,
  ) {
    this.records = new Records(services, kind);
    this.listable = listableOf(kind);
    this.listQuery = z.strictObject({ ...kind.filters, ...pagingParameters });
    this.newRecord = kind.schema.safeExtend({ uuid: orNull(uuid) });
  }

  addTo(app: Hono<ApiEnv>): void {
    const { path, listedAt = [] } = this.kind;
    for (const list of [path, ...listedAt])
      app.on('GET', [`/v1/${list}`, `/v1/${list}/detail`], (c) => this.list(c));
    app.post(`/v1/${path}`, async (c) => {
      const record = await this.create(c);
      return this.show(c, record, 201, `${viewerOf(c, this.services).base}/v1/${path}/${record.id}`);
    });
    app.get(`/v1/${path}/:ident`, async (c) => this.show(c, await this.inPath(c)));
    app.patch(`/v1/${path}/:ident`, async (c) => this.show(c, await this.patch(c)));
    app.delete(`/v1/${path}/:ident`, async (c) => {
      await this.remove(c, await this.inPath(c));
      return answer(c, 204);
    });
  }

  protected inPath(c: ApiContext): Promise<Stored<Data>> {
    return this.records.get(c.req.param('ident') ?? '', 404, versionOf(c));
  }

  protected show(c: ApiContext, record: Stored<Data>, status = 200, location?: string): Response {
    const { view } = this.listable;
    const fields = c.req.method === 'GET' ? readSelection(c, view) : undefined;
    return answer(c, status, view.presenter(viewerOf(c, this.services), fields)(record), location);
  }

  protected async create(c: ApiContext): Promise<Stored<Data>> {
    const { kind, services } = this;
    const sent = readNew(c, kind.path);
    const body = parseInput(
      this.newRecord,
      (isObject(sent) && (await kind.prepare?.(c, services, sent))) || sent,
      `The ${kind.noun}`,
    );
    const { uuid: given, ...fields } = body as Json & { uuid: string | null };
    const id = given ?? randomUUID();
    const sealed = sealFields(services.secrets, fields as Data, kind.sealed ?? []);
    const after = restoreMasked(sealed, undefined, kind.sealed ?? [], refuseAsInvalid);
    await kind.checkWrite?.({ c, services, id, before: undefined, after });
    return this.records.create(id, after, callerOf(c));
  }

  protected async remove(c: ApiContext, record: Stored<Data>): Promise<void> {
    await this.kind.checkDelete?.(this.services, record);
    await this.records.instances.delete(record.id, callerOf(c));
  }

  private async patch(c: ApiContext): Promise<Stored<Data>> {
    const { kind, services } = this;
    const plain = readPatch(c, kind.path, kind.patchable ?? Object.keys(kind.schema.shape));
    const patch = sealPatch(services.secrets, plain, kind.sealed ?? []);
    const { id, data: before } = await this.inPath(c);
    await kind.checkWrite?.({
      c,
      services,
      id,
      before,
      after: patchRecord(kind, before, patch, refuseAsInvalid),
    });
    const patched = await this.records.patch(id, patch, callerOf(c));
    await kind.afterPatch?.(c, services, patched);
    return patched;
  }

  private async list(c: ApiContext): Promise<Response> {
    const query = readListQuery(c, this.listable, this.listQuery);
    const filters = { ...(query as unknown as Filters), ...c.req.param() };
    const selection = (await this.kind.select?.(c, this.services, filters)) ?? {};
    return answerList(c, this.services, this.listable, this.records.instances, query, selection);
  }
}

function listableOf<Data extends Json>(kind: RecordKind<Data>): Listable<Data> {
  const stored = Object.keys(kind.schema.shape).map((field): [string, Getter<Stored<Data>>] => [
    field,
    ({ data }) => data[field],
  ]);
  return {
    noun: kind.noun,
    listKey: kind.path.replace(/.*\//, ''),
    view: new View(kind.path, { ...commonFields(kind.path), ...Object.fromEntries(stored), ...kind.derived }),
    summary: kind.summary,
    sortable: ['uuid', 'created_at', 'updated_at', ...kind.sortable],
  };
}
