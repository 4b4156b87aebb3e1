export type Child = Node | string | false | null | undefined | readonly Child[];
type Listener = (event: Event) => void;

/** Attributes, and listeners under names such as `onclick`. False and undefined leave an attribute out. */
export type Props = Readonly<Record<string, string | number | boolean | undefined | Listener>>;

const listeners = new WeakMap<Element, Map<string, Listener>>();

/** Builds an element. A string only ever becomes a text node: nothing in the page parses HTML. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  props: Props = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return fill(document.createElement(tag), props, children);
}

export function svg(tag: string, props: Props = {}, ...children: Child[]): SVGElement {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), props, children);
}

function fill<Kind extends Element>(element: Kind, props: Props, children: Child[]): Kind {
  const handlers = new Map<string, Listener>();
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === 'function') handlers.set(name.slice(2), value);
    else if (value !== false && value !== undefined)
      element.setAttribute(name, value === true ? '' : String(value));
  }
  listen(element, handlers);
  element.append(...nodesOf(children));
  return element;
}

function listen(element: Element, handlers: Map<string, Listener>): void {
  for (const [type, listener] of listeners.get(element) ?? []) element.removeEventListener(type, listener);
  for (const [type, listener] of handlers) element.addEventListener(type, listener);
  listeners.set(element, handlers);
}

function nodesOf(child: Child): Node[] {
  if (!child) return [];
  if (typeof child === 'string') return [document.createTextNode(child)];
  return child instanceof Node ? [child] : child.flatMap(nodesOf);
}

/**
 * Makes `parent` hold these children while changing as little as it can, so that a refresh keeps
 * the focus, the selection and a click in progress. Elements are matched by `data-key`, or else in order.
 */
export function show(parent: Element, ...children: Child[]): void {
  const focused = document.activeElement;
  reconcile(parent, nodesOf(children));
  if (focused instanceof HTMLElement && focused !== document.activeElement)
    focused.focus({ preventScroll: true });
}

function reconcile(parent: Element, wanted: readonly Node[]): void {
  const spare = new Map<string, ChildNode[]>();
  for (const node of parent.childNodes) spare.set(keyOf(node), [...(spare.get(keyOf(node)) ?? []), node]);
  const kept = wanted.map((node) => {
    const old = spare.get(keyOf(node))?.shift();
    if (old && old !== node) update(old, node);
    return old ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of kept) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function keyOf(node: Node): string {
  return `${node.nodeName} ${node instanceof Element ? node.getAttribute('data-key') : ''}`;
}

function update(old: Node, fresh: Node): void {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const { name } of [...old.attributes]) {
    // Whether a section is open is the user's choice.
    if (!fresh.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old instanceof HTMLInputElement && old.type === 'checkbox') old.checked = fresh.hasAttribute('checked');
  listen(old, listeners.get(fresh) ?? new Map());
  reconcile(old, [...fresh.childNodes]);
}

export function button(label: Child, onclick: (click: Event) => void, props: Props = {}): HTMLButtonElement {
  return h('button', { type: 'button', onclick, ...props }, label);
}
