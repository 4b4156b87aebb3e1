import { isPlainObject } from '../core/shape.js';

/** The formats that `statehouse convert` reads, as messages call them. */
export const FORMAT_NAMES = {
  xstate: 'an XState machine',
  scxml: 'an SCXML chart',
  mermaid: 'a Mermaid state diagram',
} as const;

export type OtherFormat = keyof typeof FORMAT_NAMES;

export const MERMAID_HEADER = /^[^\S\n]*stateDiagram(?:-v2)?[^\S\n]*(?:;|%%.*)?$/im;
const SCXML_ROOT = /<(?:[\w.-]{1,40}:)?scxml[\s>/]/;
const XSTATE_MACHINE_KEYS = ['id', 'context', 'on', 'type'];
const XSTATE_STATE_KEYS = ['on', 'type', 'after', 'always', 'invoke', 'entry'];

/** The format of a text that is not one of our machines. `value` is the text as JSON or YAML, if it parses. */
export function otherFormatOf(text: string, value: unknown): OtherFormat | undefined {
  if (isPlainObject(value) && isPlainObject(value.states)) return isXState(value) ? 'xstate' : undefined;
  if (text.trimStart().startsWith('<') && SCXML_ROOT.test(text)) return 'scxml';
  if (MERMAID_HEADER.test(text)) return 'mermaid';
  return SCXML_ROOT.test(text) ? 'scxml' : undefined;
}

/** What `JSON.stringify` makes of a running XState machine, as opposed to its config. */
export function isXStateDump(machine: Record<string, unknown>): boolean {
  return 'key' in machine && 'order' in machine;
}

function isXState(machine: Record<string, unknown>): boolean {
  if ('transitions' in machine) return isXStateDump(machine);
  return XSTATE_MACHINE_KEYS.some((key) => key in machine) || hasXStateState(machine);
}

function hasXStateState({ states }: Record<string, unknown>): boolean {
  return Object.values(isPlainObject(states) ? states : {})
    .filter(isPlainObject)
    .some((state) => XSTATE_STATE_KEYS.some((key) => key in state) || hasXStateState(state));
}
