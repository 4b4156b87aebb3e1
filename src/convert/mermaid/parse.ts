import { quote } from '../../base/text.js';
import { MAX_DEPTH, MAX_STATES } from '../../core/limits.js';
import { MERMAID_HEADER } from '../../definitions/other-formats.js';
import type { Place } from '../../definitions/places.js';
import { ChartError, tooDeep, tooManyStates } from '../chart.js';

/** Where a diagram or a block starts or ends. */
export const EDGE = '[*]';

/** The top level, the inside of a state, or one of the regions that `--` splits that into. */
export interface Section {
  readonly owner?: Box;
  readonly place: Place;
}

/** A state as it is drawn. */
export interface Box {
  readonly id: string;
  readonly place: Place;
  readonly sections: Section[];
  readonly descriptions: { readonly text: string; readonly place: Place }[];
  home: Section;
  /** Another block that names it too, and is not around its home. */
  rival?: Section;
  title?: string;
  kind?: string;
}

/** An end with no box is `[*]`. The label still has its character codes. */
export interface Arrow {
  readonly from?: Box;
  readonly to?: Box;
  readonly label: string;
  readonly section: Section;
  readonly place: Place;
}

export interface Diagram {
  readonly title?: string;
  readonly top: Section;
  readonly boxes: readonly Box[];
  readonly arrows: readonly Arrow[];
}

// Runs of white space are one space by the time that these are used.
const ID = String.raw`((?:[^ :{}";-]|-(?!-))+)(?: ?:::[\w-]+)?`;
const ARROW = new RegExp(`^${ID} ?--> ?${ID} ?(?::(?!:)(.*)|;)?$`);
const MENTION = new RegExp(`^${ID} ?(?::(?!:)(.*)|;)?$`);
const DECLARATION = new RegExp(
  String.raw`^state (?:"([^"]*)" ?as )?${ID} ?(?:(?:<<|\[\[)(fork|join|choice)(?:>>|\]\])|:(.*)|(\{)(.*)|;)?$`,
  'i',
);
const DECORATION =
  /^(direction (TB|TD|BT|LR|RL);?$|(classDef|class|style|click|scale) (?!-->|:)|hide empty description$|acc(Title|Descr) ?:|note (".*|(left|right) of [^:]+:.*)$)/i;

export function parseDiagram(text: string): Diagram {
  const lines = text.split('\n');
  const header = lines.findIndex((line) => MERMAID_HEADER.test(line));
  const [, title] = /^title:(.*)$/m.exec(lines.slice(0, header).join('\n')) ?? [];
  const parser = new Parser();
  for (const [index, line] of lines.entries()) {
    const statement = line.split('%%', 1).join().replace(/\s+/g, ' ').trim();
    const place = { line: index + 1, column: line.search(/\S/) + 1 };
    if (index > header && statement !== '') parser.read(statement, place);
  }
  return { title: title?.replace(/["']/g, ''), ...parser.finish() };
}

class Parser {
  readonly #top: Section = { place: { line: 1, column: 1 } };
  readonly #open: Section[] = [];
  readonly #boxes = new Map<string, Box>();
  readonly #arrows: Arrow[] = [];
  /** A note or a description of several lines. */
  #skipping?: { readonly until: RegExp; readonly what: string; readonly place: Place };
  #declared?: Box;

  private get section(): Section {
    return this.#open.at(-1) ?? this.#top;
  }

  read(statement: string, place: Place): void {
    const declared = this.#declared;
    this.#declared = undefined;
    if (this.#skipping) {
      if (this.#skipping.until.test(statement)) this.#skipping = undefined;
    } else if (DECORATION.test(statement) || statement.startsWith('#')) return;
    else if (/^note (left|right) of /i.test(statement))
      this.#skipping = { until: /^end note/i, what: 'This note has no "end note"', place };
    else if (/^accDescr ?\{/.test(statement))
      this.#skipping = statement.includes('}')
        ? undefined
        : { until: /\}/, what: 'This "{" is never closed', place };
    else if (MERMAID_HEADER.test(statement))
      throw new ChartError('A second diagram starts here. Give each a file or a fence of its own', place);
    else if (statement === '{' && declared) this.open(declared, place);
    else if (/^(\};?|--)$/.test(statement)) {
      const owner = this.#open.pop()?.owner;
      if (!owner) throw new ChartError(`${quote(statement)} is not inside a state`, place);
      if (statement === '--') this.open(owner, place, true);
    } else this.readStates(statement, place);
  }

  finish(): Diagram {
    if (this.#skipping) throw new ChartError(this.#skipping.what, this.#skipping.place);
    if (this.#open.length > 0)
      throw new ChartError('This "{" is never closed', this.section.owner?.sections[0]?.place);
    return { top: this.#top, boxes: [...this.#boxes.values()], arrows: this.#arrows };
  }

  private readStates(statement: string, place: Place): void {
    const [, title, id, kind, remark, brace, rest = ''] =
      DECLARATION.exec(statement.replace(/(?<=\S)<</, ' <<')) ?? [];
    if (id !== undefined && /^( ?\})?$/.test(rest)) {
      const box = this.mention(id, place);
      // An arrow may name a state early, so its declaration gives its order.
      if (title !== undefined && this.#boxes.delete(box.id)) this.#boxes.set(box.id, box);
      box.title = title ?? box.title;
      box.kind = kind?.toLowerCase() ?? box.kind;
      if (remark) box.descriptions.push({ text: remark, place });
      if (!brace) this.#declared = box;
      else if (rest === '') this.open(box, place);
      return;
    }
    const [, from, to, label = ''] = ARROW.exec(statement) ?? [];
    if (from !== undefined && to !== undefined) {
      // Outside a character code, a semicolon ends the label, and Mermaid reads on.
      if (label.includes(';') && label.includes('-->'))
        throw new ChartError('Give each arrow a line of its own', place);
      const [start, end] = [from, to].map((each) => (each === EDGE ? undefined : this.mention(each, place)));
      this.#arrows.push({ from: start, to: end, label: label.trim(), section: this.section, place });
      return;
    }
    const [, alone, text] = MENTION.exec(statement) ?? [];
    if (alone === undefined) {
      const hint = statement.includes('>')
        ? ' An arrow is "a --> b: event", and the ids of states have no spaces'
        : '';
      throw new ChartError(`${quote(statement)} is not a line of a state diagram.${hint}`, place);
    }
    if (alone !== EDGE) this.mention(alone, place).descriptions.push({ text: text ?? '', place });
  }

  private open(owner: Box, place: Place, isRegion = false): void {
    if (this.#open.length >= MAX_DEPTH) throw tooDeep(place);
    if (owner.sections.length >= MAX_STATES) throw tooManyStates(place);
    const section = (!isRegion && owner.sections[0]) || { owner, place };
    if (!owner.sections.includes(section)) owner.sections.push(section);
    this.#open.push(section);
  }

  /** A state belongs to the innermost block that names it. Of two blocks side by side, the later wins, as in Mermaid. */
  private mention(typed: string, place: Place): Box {
    const { section } = this;
    const id = typed.normalize();
    const box = this.#boxes.get(id) ?? { id, place, home: section, sections: [], descriptions: [] };
    this.#boxes.set(id, box);
    if (this.#boxes.size > MAX_STATES + 1) throw tooManyStates(place);
    const around = sectionsAround(section);
    if (sectionsAround(box.home).includes(section) || around.some(({ owner }) => owner === box)) return box;
    if (!around.includes(box.home)) box.rival = box.home;
    box.home = section;
    return box;
  }
}

function sectionsAround(section: Section): Section[] {
  return section.owner ? [section, ...sectionsAround(section.owner.home)] : [section];
}
