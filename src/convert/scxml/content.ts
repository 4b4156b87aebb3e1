import type { Element } from '@xmldom/xmldom';
import { parseDuration } from '../../base/duration.js';
import { isExact } from '../../base/json.js';
import { quote } from '../../base/text.js';
import { addGap, type Chart, type Part, type Raise } from '../chart.js';
import { attribute, elementsIn, ownAttributes, placeOf } from './xml.js';

const ADVICE: ReadonlyMap<string | null, string> = new Map([
  ['assign', 'Write it as "set"'],
  ['script', 'Write it as "set" or a hook'],
  ['send', 'Write it as "raise" or a hook'],
  ['invoke', 'Write it as a hook or "children"'],
  ['if', 'Write it as rows with guards'],
  ['cancel', 'A delayed "raise" cannot be cancelled, so use a timer, which stops when its state is left'],
]);

/** Reads the executable content of an element. Only events that the chart sends to itself carry over. */
export function readContent(element: Element, owner: Part, raises: Raise[]): void {
  for (const inner of elementsIn(element)) {
    const raise = raiseOf(inner);
    if (raise) raises.push(raise);
    else if (inner.localName !== 'log') addElementGap(owner, inner);
  }
}

export function addElementGap(owner: Part, element: Element): void {
  const named = ['location', 'event', 'src', 'id', 'cond'].find((name) => attribute(element, name));
  const tag = `<${element.tagName}${named ? ` ${named}=${quote(attribute(element, named) ?? '')}` : ''}>`;
  const advice = ADVICE.get(element.localName);
  addGap(owner, `${tag} is not carried over${advice ? `. ${advice}` : ''}`, placeOf(element));
}

function raiseOf(element: Element): Raise | undefined {
  const event = attribute(element, 'event');
  const isPlain = ownAttributes(element).every((name) => ['event', 'delay', 'id', 'target'].includes(name));
  if (event === undefined || !isPlain || elementsIn(element).length > 0) return undefined;
  const [target, delay] = [attribute(element, 'target'), attribute(element, 'delay')];
  const isSend = element.localName === 'send';
  if (element.localName === 'raise' || (isSend && target === '#_internal'))
    return delay ? undefined : { event };
  if (!isSend || target !== undefined) return undefined;
  // A sent event waits until the step is over, even with no delay.
  const after = (delay ?? '0s').replace(/^\./, '0.');
  const ms = parseDuration(after);
  return ms === undefined ? undefined : { event, after: ms === 0 ? '1ms' : after };
}

/** A `<data>` carries over if it holds a plain value. */
export function readData(chart: Chart, owner: Part, element: Element): void {
  const id = attribute(element, 'id');
  const source = attribute(element, 'expr') ?? (element.textContent?.trim() || 'null');
  const isInline =
    element.localName === 'data' && !element.hasAttribute('src') && elementsIn(element).length === 0;
  const value = isInline ? literal(source) : undefined;
  if (id === undefined || value === undefined || chart.data.has(id)) addElementGap(owner, element);
  else chart.data.set(id, value);
}

function literal(source: string): unknown {
  if (/^'[^'\\]*'$/.test(source)) return source.slice(1, -1);
  // Long numbers would be rounded, and deep values would run the writer out of stack.
  const numbers = source.match(/\d[\d.]*(e[-+]?\d+)?/gi) ?? [];
  if (source.split(/[[{]/).length > 500) return undefined;
  try {
    const value: unknown = JSON.parse(source);
    return typeof value === 'string' || numbers.every(isExact) ? value : undefined;
  } catch {
    return undefined;
  }
}
