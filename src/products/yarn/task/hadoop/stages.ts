import type { JobSpec } from '../../spec.js';
import type { Cut, Rules } from '../../streaming/rules.js';
import { asBytes, type Block, type Blocks, drain, eachBlock, eachLine } from '../lines.js';
import type { Stage, Stages } from '../stages.js';
import { aggregate } from './aggregate.js';
import { fieldSelector } from './field-selection.js';
import { keyOrder } from './key-order.js';
import { cutter, joiner } from './pairs.js';
import { xmlRecords } from './xml-records.js';

type Filter = (blocks: Blocks) => Blocks;

const unchanged: Filter = (blocks) => blocks;
const byLine =
  (change: (line: string) => string): Filter =>
  (blocks) =>
    eachBlock(blocks, (block) => eachLine(block, change));
const builtIn =
  (filter: Filter): Stage =>
  (input, output) =>
    drain(filter(input), output);

/** For Hadoop a lone CR ends a line too, in a file and in what a command prints. */
const withLineFeeds = (block: Block): Block => block.replace(/\r\n?/g, '\n');

function commandStage(command: string, feed: Filter, cut: Cut): Stage {
  const read = cutter(cut);
  return (input, output, run) =>
    run(command, feed(input), { write: (block) => output.write(eachLine(withLineFeeds(block), read)) });
}

/** The input as a mapper reads it. A text file's keys are offsets, which Streaming leaves out. */
function inputLines({ input }: Rules, separator: string): Filter {
  if (input.format === 'xml') return (blocks) => xmlRecords(blocks, input, `${asBytes(separator)}\n`);
  const lines: Filter = (blocks) => eachBlock(blocks, withLineFeeds);
  if (input.format === 'text') return lines;
  const [cut, join] = [cutter({ separator: input.separator, keyFields: 1 }), joiner(separator)];
  return (blocks) => byLine((line) => join(cut(line)))(lines(blocks));
}

function mapStage(command: string, rules: Rules): Stage {
  const { input, selection } = rules;
  if (rules.mapper === 'command')
    return commandStage(command, inputLines(rules, rules.mapInputSeparator), rules.mapOutput);
  const separator =
    'separator' in input && rules.mapper === 'identity' ? input.separator : selection.separator;
  const toPair =
    rules.mapper === 'fields' ? fieldSelector(separator, selection.map) : cutter({ separator, keyFields: 1 });
  return builtIn((blocks) => byLine(toPair)(inputLines(rules, separator)(blocks)));
}

function reduceStage(command: string, rules: Rules): Stage {
  const { reducer, selection } = rules;
  if (reducer === 'command')
    return commandStage(command, byLine(joiner(rules.reduceInputSeparator)), rules.reduceOutput);
  if (reducer !== 'fields') return builtIn(reducer === 'aggregate' ? aggregate : unchanged);
  const [join, select] = [joiner(selection.separator), fieldSelector(selection.separator, selection.reduce)];
  return builtIn(byLine((record) => select(join(record))));
}

/** Lines are cut into keys and values as they leave a command, and joined again for the next. */
export function hadoopStages({ mapper, combiner, reducer }: JobSpec, rules: Rules): Stages {
  const toLine = joiner(rules.outputSeparator);
  const feedCombiner = byLine(joiner(rules.reduceInputSeparator));
  return {
    map: mapStage(mapper, rules),
    combine: combiner === undefined ? undefined : commandStage(combiner, feedCombiner, rules.combineOutput),
    reduce: reduceStage(reducer, rules),
    order: keyOrder(rules),
    toText: (records) => eachLine(records, toLine),
  };
}
