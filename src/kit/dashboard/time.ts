import { h } from './dom.js';

/** The Date header is only good to a second, so a smaller difference is not a wrong clock. */
const LEAST_SKEW_MS = 2500;
const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

let skew = 0;

/** Countdowns follow the service's clock, not the browser's. */
export function noteServerTime(date: string | null): void {
  const seen = Date.parse(date ?? '') + 500 - Date.now();
  if (Math.abs(seen - skew) > LEAST_SKEW_MS) skew = Math.abs(seen) > LEAST_SKEW_MS ? seen : 0;
}

export function now(): number {
  return Date.now() + skew;
}

/** The two largest units, such as `3h 20m`. */
export function span(ms: number): string {
  let rest = Math.max(0, Math.floor(ms / 1000));
  const parts = UNITS.map(([symbol, size]) => {
    const count = Math.floor(rest / size);
    rest %= size;
    return `${count}${symbol}`;
  });
  const first = parts.findIndex((part) => !part.startsWith('0'));
  return first === -1 ? '0s' : parts.slice(first, first + 2).join(' ');
}

export function preciseSpan(ms: number): string {
  if (ms < 1000) return `${Math.max(0, ms)}ms`;
  return ms < 10_000 ? `${(ms / 1000).toFixed(1)}s` : span(ms);
}

const CLOCKS = {
  since: (at: number): string => span(now() - at),
  until: (at: number): string => span(at - now() + 999),
};
type Clock = keyof typeof CLOCKS;

/** The time since or until a moment, kept up to date by `tick`. */
export function clock(kind: Clock, moment: string | number): HTMLElement {
  const at = new Date(moment);
  return h(
    'time',
    { datetime: at.toISOString(), title: at.toLocaleString(), 'data-clock': kind },
    CLOCKS[kind](+at),
  );
}

export function tick(): void {
  for (const { dataset, dateTime, firstChild } of document.querySelectorAll<HTMLTimeElement>(
    'time[data-clock]',
  )) {
    const text = CLOCKS[dataset.clock as Clock](Date.parse(dateTime));
    if (firstChild && firstChild.nodeValue !== text) firstChild.nodeValue = text;
  }
}

/** Local time, with the date unless it is today. */
export function moment(iso: string): HTMLElement {
  const at = new Date(iso);
  const today = at.toDateString() === new Date(now()).toDateString();
  const text = at.toLocaleString(undefined, {
    dateStyle: today ? undefined : 'medium',
    timeStyle: 'medium',
    hourCycle: 'h23',
  });
  return h('time', { datetime: iso, title: iso }, text);
}
