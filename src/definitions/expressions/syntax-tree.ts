import type { ASTNode } from '@marcbachmann/cel-js';
import { quote } from '../../base/text.js';
import { ANY_FIELD } from '../../core/accepts.js';

// What can be told from an expression's text: which fields it reads, and how to meter it.

export class ExpressionFault extends Error {
  constructor(
    message: string,
    /** Into the expression's text. */
    readonly offset = 0,
  ) {
    super(message);
  }
}

const LOOPS = ['all', 'exists', 'exists_one', 'filter', 'map'];
/** The work of each is about the size of its arguments, which `matches`, `cel.bind` and `lastIndexOf` cannot promise. */
const FUNCTIONS = [
  ...LOOPS,
  ...['has', 'size', 'type', 'dyn', 'bool', 'int', 'double', 'string', 'round', 'timestamp', 'duration'],
  ...[
    'contains',
    'startsWith',
    'endsWith',
    'indexOf',
    'substring',
    'lowerAscii',
    'upperAscii',
    'trim',
    'split',
    'join',
  ],
  ...['orValue', 'hasValue'],
];
const TIME_PART = /^get[A-Z]/;
const LONGEST_SEPARATOR = 20;

function partsOf({ args }: ASTNode): ASTNode[] {
  return [args]
    .flat(3)
    .filter((part): part is ASTNode => typeof part === 'object' && part !== null && 'op' in part);
}

export function nodesIn(node: ASTNode): ASTNode[] {
  return [node, ...partsOf(node).flatMap(nodesIn)];
}

const isLoop = (node: ASTNode): boolean => node.op === 'rcall' && LOOPS.includes(node.args[0]);
const isHas = (node: ASTNode): boolean => node.op === 'call' && node.args[0] === 'has';
const isVariable = (node: ASTNode, name: string): boolean => node.op === 'id' && node.args === name;
const textIn = (node: ASTNode | undefined): string | undefined =>
  node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;

/** Throws for what has no bounded cost. */
export function checkCost(root: ASTNode): void {
  for (const node of nodesIn(root)) {
    if (node.op !== 'call' && node.op !== 'rcall') continue;
    const [name] = node.args;
    if (!FUNCTIONS.includes(name) && !TIME_PART.test(name))
      throw new ExpressionFault(
        `${quote(name)} is not a function here; there are ${FUNCTIONS.join(', ')}`,
        node.start,
      );
    if (node.op === 'call') continue;
    const inner = isLoop(node) ? node.args[2].flatMap(nodesIn).find(isLoop) : undefined;
    if (inner)
      throw new ExpressionFault(
        'a loop inside a loop could take too long, so it is not allowed',
        inner.start,
      );
    const [separator] = name === 'join' ? node.args[2] : [];
    if (separator && !((textIn(separator)?.length ?? Infinity) <= LONGEST_SEPARATOR))
      throw new ExpressionFault(
        `join takes a separator in quotes, of up to ${LONGEST_SEPARATOR} characters`,
        separator.start,
      );
  }
}

/** The field that the node is, if it is a top-level one of the variable. */
export function fieldOf(node: ASTNode, variable: string): string | undefined {
  if (node.op === '.' || node.op === '.?')
    return isVariable(node.args[0], variable) ? node.args[1] : undefined;
  if (node.op === '[]' || node.op === '[?]')
    return isVariable(node.args[0], variable) ? textIn(node.args[1]) : undefined;
  return node.op === 'in' && isVariable(node.args[1], variable) ? textIn(node.args[0]) : undefined;
}

/** The top-level fields of a variable that are named, with "*" if it is also used as a whole. */
export function fieldsRead(node: ASTNode, variable: string, { skipHas = false } = {}): string[] {
  if (skipHas && isHas(node)) return [];
  const field = isVariable(node, variable) ? ANY_FIELD : fieldOf(node, variable);
  return field === undefined
    ? partsOf(node).flatMap((part) => fieldsRead(part, variable, { skipHas }))
    : [field];
}

export function usesVariable(root: ASTNode, name: string): boolean {
  return nodesIn(root).some((node) => isVariable(node, name));
}

/** The same expression, with every value that it reads or makes charged to the budget. */
export function metered(node: ASTNode): string {
  const isOptional = (each: ASTNode): boolean =>
    each.op === '.?' ||
    each.op === '[?]' ||
    ((each.op === '.' || each.op === '[]') && isOptional(each.args[0]));
  return isOptional(node) ? printed(node) : `_charge(${printed(node)})`;
}

/** The library's own printer rounds numbers and breaks emoji, so each literal is copied from the text. */
function printed(node: ASTNode): string {
  const all = (nodes: readonly ASTNode[]): string => nodes.map(metered).join(', ');
  switch (node.op) {
    case 'value':
    case 'id':
      return node.input.slice(node.start, node.end);
    // Only the part that is picked costs anything.
    case '.':
    case '.?':
      return `${holder(node.args[0])}${node.op}${node.args[1]}`;
    case '[]':
    case '[?]':
      return `${holder(node.args[0])}${node.op.slice(0, -1)}_index(${metered(node.args[1])})]`;
    case 'list':
      return `[${all(node.args)}]`;
    case 'map':
      return `{${node.args.map(([key, value]) => `${metered(key)}: ${metered(value)}`).join(', ')}}`;
    case '!_':
    case '-_':
      return `${node.op[0]}${metered(node.args)}`;
    case '?:':
      return `${metered(node.args[0])} ? ${metered(node.args[1])} : ${metered(node.args[2])}`;
    case 'call': {
      const [name, given] = node.args;
      if (isHas(node)) return `has(${given.map(printed).join()})`;
      return `${name === 'timestamp' || name === 'duration' ? '_' : ''}${name}(${all(given)})`;
    }
    case 'rcall': {
      const [name, receiver, [first, ...rest]] = node.args;
      if (!isLoop(node) || !first) return `${metered(receiver)}.${name}(${all(node.args[2])})`;
      return `_chargeLoop(${holder(receiver)}, ${rest.flatMap(nodesIn).length}).${name}(${printed(first)}, ${all(rest)})`;
    }
    default:
      return `${metered(node.args[0])} ${node.op} ${metered(node.args[1])}`;
  }
}

function holder(node: ASTNode): string {
  return ['id', '.', '.?', '[]', '[?]'].includes(node.op) ? printed(node) : metered(node);
}
