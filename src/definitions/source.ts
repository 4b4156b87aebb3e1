import { type Document, isAlias, isMap, isScalar, isSeq, type Scalar, visit, type YAMLMap } from 'yaml';
import type { Fault } from '../base/faults.js';
import { INEXACT_NUMBER, isExact } from '../base/json.js';
import { MAX_NESTING } from '../base/limits.js';
import { quote } from '../base/text.js';
import { fieldName, holdsNames } from './fields.js';
import { type Locate, type Place, placesIn } from './places.js';
import { parseYaml } from './syntax.js';

/** Limits on the expanded value, since aliases can make a small file expand without bound. */
const MAX_VALUES = 200_000;
const MAX_CHARACTERS = 16_000_000;

/** The fields whose keys become keys of an instance's data. */
const VALUE_FIELDS: readonly unknown[] = ['data', 'set', 'save'];

export type PlacedFault = Fault & Partial<Place>;

/** A parsed JSON or YAML text. */
export interface Source {
  /**
   * Every scalar but a default of the data is text as it was typed, so a state may be called `007` or `no`.
   * Undefined after a syntax error.
   */
  readonly value: unknown;
  readonly faults: readonly PlacedFault[];
  readonly locate: Locate;
}

type Path = Fault['path'];

/** JSON is parsed as YAML too, since that parser gives line numbers and lets us find duplicate keys. */
export function readSource(saved: string): Source {
  const text = saved.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const placeAt = placesIn(text);
  const reader = new Reader(placeAt);
  const locate: Locate = (path, offset) =>
    placeAt(reader.offsetWithin(path, offset) ?? reader.offsetOf(path));
  try {
    const { document, errors } = parseYaml(text);
    if (errors.length === 0) return { value: reader.readDocument(document), faults: reader.faults, locate };
    const faults = errors.map(({ message, offset }) => ({ path: [], message, ...placeAt(offset) }));
    return { value: undefined, faults, locate };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return { value: undefined, faults: [{ path: [], message: error.message }], locate };
  }
}

class Reader {
  readonly faults: PlacedFault[] = [];
  readonly #offsets = new Map<string, number>();
  /** Where each scalar's text starts, if the file has it letter for letter. */
  readonly #textOffsets = new Map<string, number>();
  readonly #anchored = new Map<unknown, unknown>();
  #values = 0;
  #characters = 0;

  constructor(private readonly placeAt: (offset: number) => Place) {}

  readDocument(document: Document): unknown {
    // One pass for all aliases: the parser's own `resolve` walks the whole document for each.
    const anchors = new Map<string, unknown>();
    visit(document, {
      Node: (_key, node) => {
        if (isAlias(node)) this.#anchored.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
    return this.read(document.contents, []);
  }

  /** Where a path starts in the text, or else its nearest ancestor that is there. */
  offsetOf(path: Path): number {
    return path.length === 0
      ? 0
      : (this.#offsets.get(JSON.stringify(path)) ?? this.offsetOf(path.slice(0, -1)));
  }

  offsetWithin(path: Path, offset: number | undefined): number | undefined {
    const start = this.#textOffsets.get(JSON.stringify(path));
    return start === undefined || offset === undefined ? undefined : start + offset;
  }

  private read(node: unknown, path: Path, depth = 0): unknown {
    this.countTowardsLimits(node, path);
    if (depth > MAX_NESTING) throw new RangeError(`The definition is nested over ${MAX_NESTING} levels deep`);
    if (isAlias(node)) {
      const anchored = this.#anchored.get(node);
      if (!anchored)
        this.report(node, path, 'no anchor has this name; text that starts with "*" needs quotes');
      return this.read(anchored, path, depth + 1);
    }
    if (isMap(node)) return this.readMap(node, path, depth);
    if (!isSeq(node)) return isScalar(node) ? this.readScalar(node, path) : null;
    const filled = node.items.filter(
      (item) => !(isScalar(item) && item.type === 'PLAIN' && item.source === ''),
    );
    return filled.map((item, index) => {
      this.#offsets.set(JSON.stringify([...path, index]), startOf(item));
      return this.read(item, [...path, index], depth + 1);
    });
  }

  private readScalar(node: Scalar, path: Path): unknown {
    const { value, source = '', type, range } = node;
    const quotes = type === 'PLAIN' ? 0 : 1;
    if (range && range[1] - range[0] === source.length + 2 * quotes)
      this.#textOffsets.set(JSON.stringify(path), range[0] + quotes);
    // Defaults are the only values that are neither names nor expressions.
    if (value === null || (path[0] === 'data' && typeof value === 'boolean')) return value;
    if (path[0] !== 'data' || typeof value !== 'number') return source.normalize();
    if (!/^[-+]?(0|[1-9]\d*)?(\.\d+)?(e[-+]?\d+)?$/i.test(source))
      this.report(
        node,
        path,
        `${source} could be text or a number: put it in quotes, or write it as a plain decimal`,
      );
    else if (!isExact(source)) this.report(node, path, INEXACT_NUMBER);
    return Number.isFinite(value) ? value : null;
  }

  private readMap(map: YAMLMap, path: Path, depth: number): Record<string, unknown> {
    const entries = new Map<string, unknown>();
    const merged: [string, unknown][] = [];
    for (const { key, value } of map.items) {
      if (!isScalar(key)) this.report(key ?? map, path, 'a key must be plain text');
      else if (key.source === '<<' && (isAlias(value) || isSeq(value))) {
        for (const part of [this.read(value, path, depth + 1)].flat().reverse())
          if (typeof part === 'object' && part !== null) merged.push(...Object.entries(part));
      } else {
        const name = fieldName(path, key.source?.normalize() ?? '');
        const inner = [...path, name];
        if (name === '__proto__' && path.some((part) => VALUE_FIELDS.includes(part)))
          this.report(key, inner, 'is not allowed as a key');
        if (entries.has(name)) {
          const { line } = this.placeAt(this.offsetOf(inner));
          this.report(key, inner, `${quote(name)} is given twice; the first is on line ${line}`);
          continue;
        }
        this.#offsets.set(JSON.stringify(inner), startOf(key));
        entries.set(name, this.read(value, inner, depth + 1));
      }
    }
    // A field with no value counts as absent. A name with no value, such as the state `failed:`, is kept.
    const fields = Object.entries(Object.fromEntries([...merged, ...entries]));
    return Object.fromEntries(fields.filter(([, value]) => value !== null || holdsNames(path)));
  }

  private countTowardsLimits(node: unknown, path: Path): void {
    this.#characters += path.join().length + ((isScalar(node) && node.source?.length) || 0);
    if (++this.#values > MAX_VALUES) throw new RangeError(`The definition has over ${MAX_VALUES} values`);
    if (this.#characters > MAX_CHARACTERS)
      throw new RangeError('The definition is far too large once it is spelt out');
  }

  private report(node: unknown, path: Path, message: string): void {
    this.faults.push({ path, message, ...this.placeAt(startOf(node)) });
  }
}

function startOf(node: unknown): number {
  return (node as { range?: readonly number[] } | null)?.range?.[0] ?? 0;
}
