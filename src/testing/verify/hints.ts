import { type Machine, type Row, rowsOf } from '../../core/index.js';
import { mapLeaves, sourceOf } from '../../core/template.js';
import { planOf } from '../../definitions/webhooks/webhook.js';
import { START } from '../memory-driver.js';

// What a machine's own text says of the values that matter to it. Expressions and JavaScript spell these alike.

export const SOME_TIME = new Date(START + 30 * 86_400_000).toISOString();
export const SOME_TEXT = 'sample';

/** More than any amount that a machine is likely to hold. */
export const LARGE = 1_000_000;

const LITERAL = String.raw`-?\d+(?:\.\d+)?|true|false|'[^'\\]*'|"[^"\\]*"`;
const OPERATOR = '[<>]=?|[=!]==?';

export interface Hint {
  /** On both sides of each constant that the field is compared with. */
  readonly edges: readonly unknown[];
  /** Values of the type that its uses suggest. */
  readonly typical: readonly unknown[];
  /** Something asks whether it is there. */
  readonly isOptional: boolean;
}

/** The text of every function in `parts`, at any depth. */
export function textsIn(...parts: unknown[]): string[] {
  const texts: string[] = [];
  mapLeaves(parts, (leaf) => typeof leaf === 'function' && texts.push(sourceOf(leaf) ?? String(leaf)));
  return texts;
}

export const textsOfRow = ({ guard, set, action }: Row): string[] => textsIn(guard, set, action);

/** A timer's time and the children's items are wrapped, so that their types show. */
export function textsOf(machine: Machine): string[] {
  const plans = [...machine.hooks.values()].map(({ run }) => planOf(run));
  return [
    ...rowsOf(machine).flatMap(textsOfRow),
    ...[...machine.states.values()].flatMap(({ enter, exit, react, timers, children }) => [
      ...textsIn(enter, exit, react, children?.data),
      ...textsIn(timers.map(({ at }) => at)).map((text) => `timestamp(${text})`),
      ...textsIn(children?.each).map((text) => `size(${text})`),
    ]),
    ...plans.flatMap((plan) => textsIn(plan?.values, plan?.body, plan?.when)),
    ...textsIn([...machine.commands.values()], machine.options.invariants),
  ];
}

/** The fields that a `set` or a `save` writes. */
export function writtenFields(machine: Machine): Set<string> {
  const statements = [...machine.states.values()].flatMap(({ enter, exit }) => [enter, exit]);
  return new Set([
    ...[...rowsOf(machine), ...statements].flatMap((each) => Object.keys(Object(each).set ?? {})),
    ...[...machine.hooks.values()].flatMap(({ run }) => Object.keys(planOf(run)?.save ?? {})),
  ]);
}

/** By field of `data` or of `payload`. */
export function hintsIn(texts: readonly string[], variable: 'data' | 'payload'): Map<string, Hint> {
  const text = texts.join('\n');
  const fields = [...text.matchAll(new RegExp(String.raw`\b${variable}\.(\w+)`, 'g'))].map(([, name]) =>
    String(name),
  );
  return new Map(
    [...new Set(fields)].map((field) => [field, hintFor(text, String.raw`\b${variable}\.${field}\b`)]),
  );
}

function hintFor(text: string, field: string): Hint {
  const all = (pattern: string): RegExpExecArray[] => [...text.matchAll(new RegExp(pattern, 'gm'))];
  const has = (pattern: string): boolean => all(pattern).length > 0;
  const constants = [
    ...all(String.raw`${field}\s*(?:${OPERATOR})\s*(${LITERAL})`),
    ...all(String.raw`(${LITERAL})\s*(?:${OPERATOR})\s*(?:\w+\.)?${field}`),
    ...all(String.raw`${field}\.(?:startsWith|endsWith|contains|includes)\((${LITERAL})`),
    ...all(String.raw`${field}\s+in\s+\[([^\]]*)\]`),
  ].flatMap(([, found = '']) => found.match(new RegExp(LITERAL, 'g')) ?? []);
  const edges = [...new Set(constants.flatMap(around))];
  const uses: [string, unknown[]][] = [
    [String.raw`timestamp\(${field}\)`, [SOME_TIME]],
    [
      String.raw`size\(${field}\)|in ${field}|${field}\.(size|length|all|exists|filter|map)\b`,
      [[SOME_TEXT, 'other'], []],
    ],
    [String.raw`${field}\s*([-*/%<>]|\+\s*\d)|[-*/%<>]=?\s*${field}`, [1, LARGE]],
    [
      String.raw`!${field}(?!\.)|(&&|\|\|)\s*${field}\s*($|[)&|])|(^|\()${field}\s*(&&|\|\||\?[^.?])`,
      [true, false],
    ],
  ];
  const typical = uses.find(([pattern]) => has(pattern))?.[1] ?? [SOME_TEXT];
  return { edges, typical, isOptional: has(String.raw`has\(${field}\)`) };
}

function around(literal: string): unknown[] {
  if (/^['"]/.test(literal)) return [literal.slice(1, -1), SOME_TEXT];
  if (/^[tf]/.test(literal)) return [true, false];
  const number = Number(literal);
  return [number, number + 1, number - 1, LARGE];
}

/** The events that a hook's own code is seen to answer with. */
export function eventsAnsweredIn(run: unknown): string[] {
  return [...String(run).matchAll(/\bdone\)?\(\s*['"]([^'"]+)['"]/g)].map(([, event]) => String(event));
}
