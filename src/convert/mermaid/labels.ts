import { parseDuration } from '../../base/duration.js';
import type { Timer } from '../chart.js';

/** What an arrow's label says. */
export interface Label {
  readonly event?: string;
  readonly guard?: string;
  readonly action?: string;
  readonly timers: readonly Omit<Timer, 'event'>[];
  readonly isDone?: boolean;
}

const ENTITIES: Readonly<Record<string, string>> = {
  quot: '"',
  amp: '&',
  lt: '<',
  gt: '>',
  apos: "'",
  nbsp: ' ',
};

/** Replaces Mermaid's character codes, such as `#35;` and `#quot;`. */
export function decoded(text: string): string {
  return text.replace(
    /&?#(\d{1,7});|[#&](quot|amp|lt|gt|apos|nbsp);/g,
    (match, code?: string, name?: string) =>
      name
        ? (ENTITIES[name] as string)
        : Number(code) <= 0x10ffff
          ? String.fromCodePoint(Number(code))
          : match,
  );
}

/** UML's `event [guard] / action`. A slash with no space around it is part of a name, as in `POST /orders`. */
export function umlLabel(written: string): Label {
  const text = decoded(written.replace(/<br ?\/?>|\\n/gi, ' ').replace(/ +/g, ' '))
    .replace(/(?<![#&]\w{1,8});$/, '')
    .replace(/^"([^"]*)"$/, '$1');
  const [open, close] = [text.indexOf('['), text.lastIndexOf(']')];
  const slash = text.search(/(^| )\/ /);
  const hasGuard = open >= 0 && close > open && (slash < 0 || open < slash);
  const end = hasGuard ? open : slash < 0 ? text.length : slash;
  const event = text.slice(0, end).trim();
  const guard = hasGuard ? text.slice(open + 1, close).trim() : undefined;
  const action =
    text
      .slice(hasGuard ? close + 1 : end)
      .replace(/^ ?\//, '')
      .trim() || undefined;
  const [, named = event, cause = event] = /^(.+) \((after [^()]+)\)$/i.exec(event) ?? [];
  const when = /^after[ (]/i.test(cause) ? cause.slice(5).replace(/[()]/g, '').trim() : '';
  if (parseDuration(when) === undefined) return { event: event || undefined, guard, action, timers: [] };
  return { event: named === event ? undefined : named, guard, action, timers: [{ kind: 'after', when }] };
}

/** The labels that `statehouse graph` writes: `event (after 1h, when done) [guard]`, joined by commas. */
export function ownLabels(written: string): Label[] {
  return written.split(', ').map((part) => {
    const text = decoded(part);
    const open = text.endsWith(']') ? text.indexOf(' [') : -1;
    const start = text.search(/ \((after \d|every \d|at |when done)/);
    // The expression of an `at` may hold brackets of its own.
    const hasCauses = start >= 0 && (open < 0 || start < open);
    const guardAt = hasCauses && open >= 0 ? text.indexOf(') [', start) + 1 || -1 : open;
    const head = guardAt < 0 ? text : text.slice(0, guardAt);
    const guard = guardAt < 0 ? undefined : text.slice(guardAt + 2, -1);
    if (!hasCauses || !head.endsWith(')'))
      return { event: head === 'always' ? undefined : head, guard, timers: [] };
    const causes = head.slice(start + 2, -1).split(/, (?=after \d|every \d|at |when done$)/);
    const timers = causes.flatMap((cause) => {
      const [, kind, when = ''] = /^(after|every|at) (.*)$/.exec(cause) ?? [];
      return kind ? { kind: kind as Timer['kind'], when } : [];
    });
    return { event: head.slice(0, start), guard, timers, isDone: causes.includes('when done') };
  });
}
