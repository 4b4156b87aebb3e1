import { z } from 'zod';
import { Connection, ConnectionError, errorFromAnswer } from '../../../../../client/index.js';
import { CliError, EXIT } from '../../../../../kit/cli/index.js';
import { VERSION_HEADER } from '../../../api/negotiation.js';
import { type Json, object } from '../../../api/values.js';
import { NEWEST } from '../../../api/versions.js';
import type { Entry, Source } from '../entry.js';

/** The first version with everything that a node's records need. */
const OLDEST_READABLE = 34;
const TEMPLATES_SINCE = 55;
const ALLOCATIONS_SINCE = 52;
const CHILDREN_SINCE = 83;
const DETAIL = { detail: true };

const rootSchema = z.object({ default_version: z.object({ version: z.string().regex(/^1\.\d+$/) }) });

/** Reads everything from a running Ironic, with GET requests alone. */
export async function readIronic(url: string, env: NodeJS.ProcessEnv): Promise<Source> {
  const ironic = new IronicReader(url, env);
  const version = await ironic.negotiate();
  const nodes = await ironic.list(
    'nodes/detail',
    'nodes',
    version < CHILDREN_SINCE ? {} : { include_children: true },
  );
  const ports = byNode(await ironic.list('ports/detail', 'ports'));
  const portgroups = byNode(await ironic.list('portgroups/detail', 'portgroups'));
  const connectors = byNode(await ironic.list('volume/connectors', 'connectors', DETAIL));
  const targets = byNode(await ironic.list('volume/targets', 'targets', DETAIL));
  const allocations = version < ALLOCATIONS_SINCE ? [] : await ironic.list('allocations', 'allocations');
  const templates =
    version < TEMPLATES_SINCE ? [] : await ironic.list('deploy_templates', 'deploy_templates', DETAIL);
  const chassis = await ironic.list('chassis/detail', 'chassis');

  const active = byNode(allocations.filter(({ state }) => state === 'active'));
  const whole = nodes.map((node) => ({
    ...node,
    ports: ports.get(node.uuid),
    portgroups: portgroups.get(node.uuid),
    volume_connectors: connectors.get(node.uuid),
    volume_targets: targets.get(node.uuid),
    allocation: active.get(node.uuid)?.map(askedPart)[0],
  }));
  const entries = (kind: Entry['kind'], noun: string, items: Json[]): Entry[] =>
    items.map((fields) => ({ kind, place: `${noun} ${fields.uuid}`, fields }));
  const unmet = allocations.length - active.size;
  return {
    entries: [
      ...entries(
        'chassis',
        'chassis',
        chassis.map(({ nodes: _, ...fields }) => fields),
      ),
      ...entries('deploy_templates', 'deploy template', templates),
      ...entries('nodes', 'node', whole),
    ],
    notes: unmet > 0 ? [`Allocations that hold no node are left behind: ${unmet}.`] : [],
  };
}

function askedPart({ uuid, name, resource_class, traits, candidate_nodes, owner, extra }: Json): Json {
  return { uuid, name, resource_class, traits, candidate_nodes, owner, extra };
}

function byNode(records: readonly Json[]): Map<unknown, Json[]> {
  const groups = new Map<unknown, Json[]>();
  for (const record of records)
    groups.set(record.node_uuid, [...(groups.get(record.node_uuid) ?? []), record]);
  return groups;
}

class IronicReader {
  private readonly connection: Connection;
  private readonly headers: Record<string, string | undefined>;

  /** The credentials are those that the `baremetal` command would use. */
  constructor(url: string, env: NodeJS.ProcessEnv) {
    if (!URL.canParse(url)) throw new CliError("Ironic's address is not a valid URL.", EXIT.invalid);
    const basic =
      env.OS_AUTH_TYPE === 'http_basic' ? { user: env.OS_USERNAME, password: env.OS_PASSWORD } : {};
    this.connection = new Connection({ url: url.replace(/\/v1\/*$/, ''), ...basic });
    this.headers = { 'X-Auth-Token': env.OS_TOKEN?.trim() || undefined };
  }

  async negotiate(): Promise<number> {
    const root = rootSchema.safeParse(await this.get('/')).data;
    if (!root) throw new CliError(`${this.connection.url} does not answer as Ironic does.`, EXIT.invalid);
    const version = Math.min(Number(root.default_version.version.slice(2)), NEWEST);
    if (version < OLDEST_READABLE)
      throw new CliError(
        `This Ironic serves API 1.${version}, and an import needs 1.${OLDEST_READABLE}.`,
        EXIT.invalid,
      );
    this.headers[VERSION_HEADER] = `1.${version}`;
    return version;
  }

  /** Pages by marker, not by `next`, which may name a host that only the proxy in front of Ironic can reach. */
  async list(path: string, key: string, query: Record<string, boolean> = {}): Promise<Json[]> {
    const items: Json[] = [];
    for (let marker: string | undefined; ; ) {
      const body = object.safeParse(await this.get(`/v1/${path}`, { ...query, marker })).data;
      const page = z.array(z.looseObject({ uuid: z.string() })).safeParse(body?.[key]).data;
      if (!page) throw new CliError(`Ironic's answer for /v1/${path} holds no list of ${key}.`);
      const last = page.at(-1)?.uuid;
      if (last !== undefined && last === marker)
        throw new CliError(`Ironic gave the same page of ${key} twice.`);
      items.push(...page);
      if (!body?.next || last === undefined) return items;
      marker = last;
    }
  }

  private async get(
    path: string,
    query: Record<string, string | boolean | undefined> = {},
  ): Promise<unknown> {
    const { url } = this.connection;
    const { status, body } = await this.connection
      .exchange('GET', path, { query, headers: this.headers })
      .catch((error) => {
        if (!(error instanceof ConnectionError)) throw error;
        throw new CliError(error.message.replace(/ Start the service.*/, ''), EXIT.unavailable);
      });
    if (status < 300) return body;
    if (status === 401 || status === 403) {
      const how = 'Set OS_AUTH_TYPE=http_basic with OS_USERNAME and OS_PASSWORD, or for Keystone OS_TOKEN.';
      throw new CliError(`Ironic at ${url} answered ${status}. ${how}`, EXIT.unauthorized);
    }
    const cause = object.safeParse(body).data?.error_message
      ? `: ${errorFromAnswer(status, body, url).message}`
      : '.';
    throw new CliError(`Ironic at ${url} answered ${status} for ${path}${cause}`);
  }
}
