import { DOMParser, type Element, type Node } from '@xmldom/xmldom';
import type { Place } from '../../definitions/places.js';
import { ChartError } from '../chart.js';

/** More than the largest machine needs. */
const MAX_TAGS = 60_000;
/** Nested ones take the parser quadratic time. */
const MAX_NAMESPACES = 2000;

/** The root element. The parser loads nothing from outside, and expands only XML's own five entities. */
export function parseXml(text: string): Element {
  if (text.split('<').length > MAX_TAGS) throw new ChartError(`The chart has over ${MAX_TAGS} tags`);
  if (text.split('xmlns').length > MAX_NAMESPACES)
    throw new ChartError(`The chart declares over ${MAX_NAMESPACES} namespaces`);
  let first: ChartError | undefined;
  const parser = new DOMParser({
    // Even a warning, such as for an attribute with no quotes, means that the parser has guessed.
    onError: (_level, message, context) => {
      first ??= new ChartError(
        `This is not valid XML: ${message.slice(0, 300)}`,
        placeOf(context?.locator ?? {}),
      );
      throw first;
    },
  });
  // A pasted chart may have blank lines before its declaration. Spaces keep the places as they are.
  const undeclared = text.replace(/^\s*<\?xml\s[^>]*\?>/, (match) => match.replace(/./g, ' '));
  try {
    const { doctype, documentElement } = parser.parseFromString(undeclared, 'text/xml');
    if (doctype?.internalSubset)
      throw new ChartError(
        'The declarations in a DOCTYPE are not read. Write their values out',
        placeOf(doctype),
      );
    return documentElement as Element;
  } catch (error) {
    throw first ?? error;
  }
}

export function placeOf({ lineNumber, columnNumber }: Pick<Node, 'lineNumber' | 'columnNumber'>): Place {
  return { line: lineNumber || 1, column: columnNumber || 1 };
}

export function elementsIn(element: Element): Element[] {
  return [...element.childNodes].filter((node): node is Element => node.nodeType === node.ELEMENT_NODE);
}

/** An attribute that is empty counts as absent. */
export function attribute(element: Element, name: string): string | undefined {
  return element.getAttribute(name)?.trim() || undefined;
}

export function words(element: Element, name: string): string[] {
  return attribute(element, name)?.split(/\s+/) ?? [];
}

/** The names of its attributes, without those of other namespaces. */
export function ownAttributes(element: Element): string[] {
  return [...element.attributes]
    .filter(({ name, prefix }) => !prefix && name !== 'xmlns')
    .map(({ name }) => name);
}
