import { renameSync, writeFileSync } from 'node:fs';
import { addCounters, type Counter } from '../counters.js';
import { MAX_COUNTER_NAME_LENGTH, MAX_COUNTERS } from '../limits.js';
import { asText, type Block, linesOf } from './lines.js';

const SAVE_EVERY_MS = 250;
/** Leaves room for the built-in counters. */
const MAX_USER_COUNTERS = MAX_COUNTERS - 6;

const decoded = (text: string, longest: number): string =>
  asText(text)
    .replace(/\p{Cc}/gu, ' ')
    .trim()
    .slice(0, longest);

/** Keeps a task's counters and status, and shows the worker that the task is moving. */
export class Reporter {
  /** From 0 to 1. */
  progress = 0;
  readonly #records = new Map<string, number>();
  readonly #custom = new Map<string, Counter>();
  #status = '';
  #activity = 0;

  constructor(statusFile: string) {
    let saved = 0;
    setInterval(() => {
      if (saved === this.#activity) return;
      saved = this.#activity;
      const status = { progress: Math.min(this.progress, 1), status: this.#status, activity: saved };
      writeFileSync(`${statusFile}.new`, JSON.stringify(status));
      renameSync(`${statusFile}.new`, statusFile);
    }, SAVE_EVERY_MS).unref();
  }

  get counters(): Counter[] {
    const records = [...this.#records].map(([name, value]) => ({ group: 'Records', name, value }));
    return addCounters(records, [...this.#custom.values()]);
  }

  touch(): void {
    this.#activity++;
  }

  countRecords(name: string, amount: number): void {
    this.#records.set(name, (this.#records.get(name) ?? 0) + amount);
    this.touch();
  }

  /** Takes in Hadoop Streaming's `reporter:` lines, and gives back the rest of the block. */
  filter(stderr: Block): Block {
    if (!stderr.includes('reporter:')) return stderr;
    return linesOf(stderr)
      .map((line) => (this.#take(line) ? '' : `${line}\n`))
      .join('');
  }

  #take(line: string): boolean {
    const [, status] = /^reporter:status:(.*)/.exec(line) ?? [];
    const [, group, name = '', amount] =
      /^reporter:counter:([^,]*),([^,]*),\s*([+-]?\d{1,15})\s*$/.exec(line) ?? [];
    if (status !== undefined) this.#status = decoded(status, 200);
    else if (group !== undefined) this.#count(group, name, Number(amount));
    else return false;
    this.touch();
    return true;
  }

  #count(group: string, name: string, value: number): void {
    const key = `${group},${name}`;
    const counter = this.#custom.get(key);
    if (counter) counter.value += value;
    else if (this.#custom.size < MAX_USER_COUNTERS) {
      const limit = MAX_COUNTER_NAME_LENGTH;
      this.#custom.set(key, { group: decoded(group, limit), name: decoded(name, limit), value });
    }
  }
}
