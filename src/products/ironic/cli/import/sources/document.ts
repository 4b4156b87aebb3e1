import {
  type Document,
  isMap,
  isPair,
  isScalar,
  LineCounter,
  type Node,
  parseAllDocuments,
  visit,
} from 'yaml';
import { FileError } from '../../../../../kit/cli/index.js';
import { INEXACT_NUMBER, isExact } from '../../../../../kit/index.js';
import { isSecretKey } from '../../../api/sealing.js';
import { isObject, type Json } from '../../../api/values.js';
import { derivedUuid } from '../../../import/derived-uuid.js';
import { type Entry, KEYWORD_FIELD, type Source } from '../entry.js';
import { fromBifrost, fromInstack, INSTACK_KEY, isBifrostHost, isInstackNode } from './inventories.js';

/** Keys whose values are text even when they look like numbers, as a password of 007 does. */
const TEXT_KEY =
  /^(name|description|address|resource_class|owner|lessee|shard|conductor_group|.*username|pm_user)$/;
const SECTIONS = ['nodes', 'chassis', 'deploy_templates'];
const MAX_ALIASES = 1_000_000;

/** Reads the file of `baremetal create`, Bifrost's inventory or `instackenv.json`.
 * JSON is read as YAML, which gives both their line numbers. */
export function readDocument(text: string): Source {
  const lines = new LineCounter();
  const documents = parseAllDocuments(withoutJsonComments(text), {
    lineCounter: lines,
    merge: true,
    prettyErrors: false,
    logLevel: 'silent',
  });
  const reader = new Reader(lines);
  for (const document of documents) {
    const [error] = document.errors;
    // The parser's own message may quote the text, secrets and all.
    if (error) {
      const cause = error.code.toLowerCase().replaceAll('_', ' ');
      throw new FileError(
        `The file is not valid JSON or YAML, at line ${lines.linePos(error.pos[0]).line}: ${cause}.`,
      );
    }
    keepText(document);
    refuseInexactNumbers(document, lines);
    reader.read(document);
  }
  return { entries: reader.entries, notes: [] };
}

function withoutJsonComments(text: string): string {
  const stripped = text.replace(/^[ \t]*\/\/.*$/gm, '');
  return /^\s*[[{]/.test(stripped) ? stripped : text;
}

function keepText(document: Document): void {
  visit(document, {
    Pair(_, { key, value }) {
      if (!isScalar(key) || !isScalar(value) || value.value === null) return;
      const name = String(key.value);
      if (TEXT_KEY.test(name) || isSecretKey(name)) value.value = value.source ?? value.value;
    },
  });
}

function refuseInexactNumbers(document: Document, lines: LineCounter): void {
  visit(document, {
    Scalar(_, { value, source = '', range }, ancestors) {
      if (typeof value !== 'number') return;
      if (/^[-+]?0[xo]/i.test(source) ? Number.isSafeInteger(value) : isExact(source)) return;
      const path = ancestors
        .filter(isPair)
        .map(({ key }) => String(key))
        .join('.');
      throw new FileError(`Line ${lines.linePos(range?.[0] ?? 0).line}, ${path}: ${INEXACT_NUMBER}.`);
    },
  });
}

function plainValue(document: Document): unknown {
  try {
    const value = document.toJS({ maxAliasCount: MAX_ALIASES });
    JSON.stringify(value);
    return value;
  } catch {
    throw new FileError('The file has a YAML alias that names no anchor, holds itself or expands too far.');
  }
}

class Reader {
  readonly entries: Entry[] = [];
  private readonly counts = new Map<string, number>();

  constructor(private readonly lines: LineCounter) {}

  read(document: Document): void {
    const root = plainValue(document);
    if (root == null) return;
    if (Array.isArray(root)) {
      this.addAll(document, [], 'nodes', root);
      return;
    }
    const hint = `It should hold a list under ${SECTIONS.join(', ')}, or be Bifrost's inventory.`;
    if (!isObject(root)) throw new FileError(`The file is neither a list nor an object. ${hint}`);
    const isInstack = Object.values(root).some((list) => Array.isArray(list) && list.some(isInstackNode));
    for (const [key, list] of Object.entries(root)) {
      const section = key.trim().toLowerCase();
      if (SECTIONS.includes(section)) this.addAll(document, [key], section as Entry['kind'], list);
      else if (isBifrostHost(list) && !isTemplate(document, key, list)) this.addHost(document, key, list);
      else if (!isAnchorHolder(document, key) && key !== 'next' && !(isInstack && INSTACK_KEY.test(section)))
        throw new FileError(`The file has the key ${JSON.stringify(key.slice(0, 40))}. ${hint}`);
    }
  }

  private addHost(document: Document, key: string, host: Json): void {
    const place = this.placeOf('nodes', document.get(key, true) as Node | undefined);
    this.entries.push({ kind: 'nodes', place, ...fromBifrost(key.trim(), tidy(host)) });
  }

  private addAll(
    document: Document,
    path: unknown[],
    kind: Entry['kind'],
    list: unknown,
    inherited: Json = {},
  ): void {
    if (list == null) return;
    if (!Array.isArray(list)) throw new FileError(`${path.join('.')} must be a list.`);
    for (const [index, item] of list.entries()) {
      const place = this.placeOf(kind, document.getIn([...path, index], true) as Node | undefined);
      if (!isObject(item)) this.entries.push({ kind, place, fields: {}, fault: 'It is not an object.' });
      else if (kind === 'nodes' && isInstackNode(item))
        this.entries.push({ kind, place, ...fromInstack(tidy(item)) });
      else if (kind !== 'chassis')
        this.entries.push({ kind, place, fields: { ...tidy(item), ...inherited } });
      else {
        const { nodes, ...fields } = tidy(item);
        fields.uuid ??= derivedUuid('chassis', fields, this.count(JSON.stringify(fields)));
        this.entries.push({ kind, place, fields });
        const isLinks = Array.isArray(nodes) && nodes.flat().some((node) => node?.href);
        if (!isLinks)
          this.addAll(document, [...path, index, 'nodes'], 'nodes', nodes, { chassis_uuid: fields.uuid });
      }
    }
  }

  private placeOf(kind: Entry['kind'], node: Node | undefined): string {
    const noun = { nodes: 'node', chassis: 'chassis', deploy_templates: 'deploy template' }[kind];
    const line = node?.range ? `, line ${this.lines.linePos(node.range[0]).line}` : '';
    return `${noun} ${this.count(kind)}${line}`;
  }

  private count(key: string): number {
    const count = (this.counts.get(key) ?? 0) + 1;
    this.counts.set(key, count);
    return count;
  }
}

/** A top-level key that is there only to give the nodes their shared settings. */
function isAnchorHolder(document: Document, key: string): boolean {
  const value = document.get(key, true);
  return isMap(value) && value.anchor !== undefined;
}

/** In Bifrost's inventory a server may lend its settings to others too. It differs by having its own address. */
function isTemplate(document: Document, key: string, host: Json): boolean {
  const hasSections = SECTIONS.some((section) => document.has(section));
  return (
    isAnchorHolder(document, key) &&
    (hasSections || !/_address"/.test(JSON.stringify(host.driver_info ?? {})))
  );
}

/** Field names, drivers and states in any letter case, and text without stray spaces. */
function tidy(fields: Json): Json {
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => {
      const field = key.trim().toLowerCase();
      if (typeof value !== 'string') return [field, value];
      if (isSecretKey(field)) return [field, value];
      return [field, KEYWORD_FIELD.test(field) ? value.trim().toLowerCase() : value.trim()];
    }),
  );
}
