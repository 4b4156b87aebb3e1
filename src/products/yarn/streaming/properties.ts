import { quote } from '../../../kit/index.js';
import { currentName } from './property-names.js';

export interface PropertyFault {
  readonly name: string;
  readonly message: string;
}

/** Hadoop's settings as a job gave them. It remembers which were read, so that none is ignored in silence. */
export class Properties {
  readonly faults: PropertyFault[] = [];
  readonly #given = new Map<string, { name: string; value: string; isRead: boolean }>();

  constructor(given: Readonly<Record<string, string>>) {
    for (const [name, value] of Object.entries(given)) {
      const twin = this.#given.get(currentName(name));
      if (twin && twin.value !== value)
        this.refuse(twin.name, `is the same setting as ${name}, with another value`);
      this.#given.set(currentName(name), { name, value, isRead: false });
    }
  }

  /** As they were spelt. */
  get unread(): string[] {
    return [...this.#given.values()].filter(({ isRead }) => !isRead).map(({ name }) => name);
  }

  has(name: string): boolean {
    return this.#given.has(name);
  }

  refuse(name: string, message: string): undefined {
    this.faults.push({ name: this.#given.get(name)?.name ?? name, message });
    return undefined;
  }

  text(name: string): string | undefined {
    const property = this.#given.get(name);
    if (property) property.isRead = true;
    return property?.value;
  }

  /** `read` gives nothing for a value that is not what is `expected`. */
  parsed<Value>(
    name: string,
    expected: string,
    read: (text: string) => Value | undefined,
  ): Value | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    return read(text.trim()) ?? this.refuse(name, `must be ${expected}, not ${quote(text)}`);
  }

  whole(name: string, min: number, max: number): number | undefined {
    return this.parsed(name, `a whole number from ${min} to ${max}`, (text) =>
      /^\d+$/.test(text) && +text >= min && +text <= max ? +text : undefined,
    );
  }

  /** A class may be given with or without its package. */
  choice<Value>(name: string, choices: Readonly<Record<string, Value>>): Value | undefined {
    const entries = Object.entries(choices);
    return this.parsed(name, entries.map(([choice]) => choice).join(' or '), (text) => {
      const simple = text.replace(/^org\.apache\.hadoop\.([a-z.]+\.)?/, '').toLowerCase();
      return entries.find(([choice]) => choice.toLowerCase() === simple)?.[1];
    });
  }

  flag(name: string): boolean | undefined {
    return this.choice(name, { true: true, false: false });
  }

  /** A tab is hard to type, and whoever writes `\t` means one. */
  separator(name: string): string {
    const text = this.text(name)?.replaceAll('\\t', '\t') ?? '\t';
    if (text === '' || /[\r\n]/.test(text)) this.refuse(name, 'must be one or more characters within a line');
    return text;
  }
}
