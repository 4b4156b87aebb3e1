import { formatFault } from '../base/faults.js';
import { DefinitionError } from '../core/index.js';
import { otherFormatOf } from '../definitions/other-formats.js';
import { readDefinition } from '../definitions/read-definition.js';
import { readSource } from '../definitions/source.js';
import { leftOpen } from '../definitions/webhooks/variables.js';
import { addGap, type Chart, ChartError, type Gap, type Part, type State } from './chart.js';
import { pickChart } from './markdown.js';
import { readMermaid } from './mermaid/read.js';
import { settleRestarts } from './restarts.js';
import { readScxml } from './scxml/read.js';
import { Writer } from './write.js';
import { readXState } from './xstate/read.js';

export { ChartError, type Gap } from './chart.js';

export interface Conversion {
  readonly yaml: string;
  /** In the order of the chart's file. The YAML has a `todo` for each. */
  readonly gaps: readonly Gap[];
}

/** `number` picks one of several charts in a Markdown page, from 1. Throws a `ChartError`. */
export function convertChart(text: string, number?: number): Conversion {
  const chart = readChart(pickChart(text.replace(/\r\n?/g, '\n'), number));
  if (chart.states.length === 0) throw new ChartError('The chart has no states');
  settleRestarts(chart);
  const writer = new Writer(chart);
  addFaultsAsGaps(chart, writer);
  const gaps = [chart.root, ...chart.states, ...writer.rows].flatMap((part) => part.gaps);
  // Rows that come from one transition share its gaps.
  const distinct = new Map(gaps.map((gap) => [JSON.stringify(gap), gap]));
  return {
    yaml: writer.yaml(),
    gaps: [...distinct.values()].sort((a, b) => a.line - b.line || a.column - b.column),
  };
}

function readChart(text: string): Chart {
  if (text.trim() === '')
    throw new ChartError(
      'The file is empty. A shell empties the file that ">" names, so write the result to another',
    );
  const { value } = readSource(text);
  const format = otherFormatOf(text, value);
  if (format === 'mermaid') return readMermaid(text);
  if (format === 'scxml') return readScxml(text);
  if (format === 'xstate') return readXState(text);
  if (value instanceof Object && 'transitions' in value && 'states' in value)
    throw new ChartError(
      'This has "states" and "transitions", as our own files do. Try: statehouse check FILE',
    );
  // The reader says what is wrong with JSON that is broken or lacks a field.
  if (/^\s*(\{|\/[/*]\s)/.test(text) && !/\b(createMachine|Machine)\(/.test(text)) return readXState(text);
  if (/\b(createMachine|Machine)\b[(<]/.test(text))
    throw new ChartError(
      "This is code, which is not run. Save the machine's config as JSON, and convert that",
    );
  throw new ChartError(
    'This is not XState\'s JSON, SCXML or a Mermaid state diagram: it has no "states", <scxml> or "stateDiagram" line',
  );
}

/** A chart may break a rule of ours, such as by leaving a final state. That is then listed at the chart's own place. */
function addFaultsAsGaps(chart: Chart, writer: Writer): void {
  try {
    readDefinition(writer.trial(), { name: () => 'chart', variables: leftOpen });
  } catch (error) {
    if (!(error instanceof DefinitionError)) throw error;
    for (const { path, message } of error.faults) {
      let part: Part = chart.root;
      let rest = path;
      if (path[0] === 'transitions') [part, rest] = [writer.rows[Number(path[1])] ?? part, path.slice(2)];
      for (; rest[0] === 'states' && rest.length > 1; rest = rest.slice(2))
        part = (part as State).states.find((state) => writer.names.state(state) === rest[1]) ?? part;
      addGap(part, `Statehouse does not allow this: ${formatFault({ path: rest, message })}`);
    }
  }
}
