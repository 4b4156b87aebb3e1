import { z } from 'zod';
import {
  type ApiContext,
  type Instance,
  quote,
  readEnv,
  readQuery,
  type Services,
} from '../../../kit/index.js';
import { baseUrl } from '../boot/settings.js';
import { invalid } from './answers.js';
import { requireKnown, requireVersion, versionOf } from './negotiation.js';
import { commaList, type Json } from './values.js';
import { ALWAYS_SHOWN, FIELDS_SINCE, OLDEST, SINCE } from './versions.js';

/** What a request's answer depends on, besides the thing shown. */
export interface Viewer {
  /** The service's address, with no trailing slash. */
  readonly base: string;
  readonly version: number;
}

export type Getter<Item> = (item: Item, viewer: Viewer) => unknown;

const publicUrls = new WeakMap<Services, string | undefined>();

/** Throws if the setting is bad. */
export function publicUrlOf(services: Services): string | undefined {
  if (!publicUrls.has(services)) {
    const settings = readEnv(services.env, { STATEHOUSE_PUBLIC_URL: baseUrl.optional() });
    publicUrls.set(services, settings.STATEHOUSE_PUBLIC_URL);
  }
  return publicUrls.get(services);
}

export function baseOf(c: ApiContext, services: Services): string {
  const { url } = c.req;
  return publicUrlOf(services) ?? url.slice(0, url.indexOf('/', 'https://'.length));
}

export function viewerOf(c: ApiContext, services: Services): Viewer {
  return { base: baseOf(c, services), version: versionOf(c) };
}

export function links({ base }: Pick<Viewer, 'base'>, path: string): Json[] {
  return [
    { href: `${base}/v1/${path}`, rel: 'self' },
    { href: `${base}/${path}`, rel: 'bookmark' },
  ];
}

export function timestamp(at: number): string {
  return `${new Date(at).toISOString().slice(0, -1)}000+00:00`;
}

export function timestampOrNull(isoTime: string | null): string | null {
  return isoTime === null ? null : timestamp(Date.parse(isoTime));
}

/** The fields that every stored resource has. */
export function commonFields<Item extends Instance>(path: string): Record<string, Getter<Item>> {
  return {
    uuid: ({ id }) => id,
    created_at: ({ createdAt }) => timestamp(createdAt),
    updated_at: ({ createdAt, updatedAt, version }) =>
      version <= 1 && updatedAt === createdAt ? null : timestamp(updatedAt),
    links: ({ id }, viewer) => links(viewer, `${path}/${id}`),
  };
}

export const fieldsParameter = commaList
  .transform((fields) => fields.map((field) => field.toLowerCase()))
  .optional();

/** The fields of each item in a list. Undefined: all. */
export function listedFields(
  { detail, fields }: { readonly detail?: boolean; readonly fields?: readonly string[] },
  summary: readonly string[] | undefined,
): readonly string[] | undefined {
  if (detail && fields) throw invalid('Ask for "detail" or for "fields", not both.');
  return detail ? undefined : (fields ?? summary);
}

const showQuery = z.strictObject({ fields: fieldsParameter });

/** The fields that a request to show one thing asks for. Undefined: all. */
export function readSelection(
  c: ApiContext,
  view: Pick<View<never>, 'checkSelection'>,
): string[] | undefined {
  if (!c.req.url.includes('?')) return undefined;
  const { fields } = readQuery(c, showQuery);
  view.checkSelection(c, fields);
  return fields;
}

type Column<Item> = readonly [name: string, get: Getter<Item>];

/** How one kind of resource is shown, in each version. */
export class View<Item> {
  private readonly columnsByVersion = new Map<number, Column<Item>[]>();

  constructor(
    /** Its key in `FIELDS_SINCE`. */
    readonly resource: string,
    readonly fields: Readonly<Record<string, Getter<Item>>>,
  ) {}

  /** Refuses a `fields` parameter that names what is unknown, or is too new. */
  checkSelection(c: ApiContext, names: readonly string[] | undefined): void {
    if (!names) return;
    requireVersion(c, SINCE.fieldSelection, 'The parameter "fields"');
    requireKnown(c, FIELDS_SINCE[this.resource], names);
    const unknown = names.find((name) => !Object.hasOwn(this.fields, name));
    if (unknown !== undefined)
      throw invalid(
        `${quote(unknown)} is not a field. The fields are ${Object.keys(this.fields).join(', ')}.`,
      );
  }

  /** Shows the named fields and the links, or else every field that the version has. */
  presenter(viewer: Viewer, names?: readonly string[]): (item: Item) => Json {
    const all = this.columns(viewer.version);
    const columns = names ? all.filter(([name]) => name === 'links' || names.includes(name)) : all;
    return (item) => {
      const shown: Json = {};
      for (const [name, get] of columns) shown[name] = get(item, viewer) ?? null;
      return shown;
    };
  }

  private columns(version: number): Column<Item>[] {
    let columns = this.columnsByVersion.get(version);
    if (!columns) {
      const [gates, always] = [FIELDS_SINCE[this.resource], ALWAYS_SHOWN[this.resource]];
      columns = Object.entries(this.fields).filter(
        ([name]) => always?.includes(name) || (gates?.[name] ?? OLDEST) <= version,
      );
      this.columnsByVersion.set(version, columns);
    }
    return columns;
  }
}
