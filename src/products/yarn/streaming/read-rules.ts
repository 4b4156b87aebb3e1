import { readKeyFields, readSelection, WHOLE_KEY } from './field-specs.js';
import type { Properties } from './properties.js';
import type { Cut, KeyField, Program, Rules, Selection } from './rules.js';

type Programs = Pick<Rules, 'mapper' | 'reducer'>;

const MOST_KEY_FIELDS = 1000;
const MAP_KEY_FIELDS = 'stream.num.map.output.key.fields';
const PARTITIONER = 'mapred.partitioner.class';
const COMPARATOR = 'mapreduce.job.output.key.comparator.class';
const PARTITION_OPTIONS = 'mapreduce.partition.keypartitioner.options';
const PARTITION_FIELDS = 'num.key.fields.for.partition';
const SORT_OPTIONS = 'mapreduce.partition.keycomparator.options';

function readInput(properties: Properties): Rules['input'] {
  if (
    properties.choice('stream.recordreader.class', { StreamXmlRecordReader: true, StreamXmlRecord: true })
  ) {
    const mark = (name: string): string =>
      properties.text(name) || (properties.refuse(name, 'is needed to read XML records') ?? '');
    properties.choice('mapred.input.format.class', { StreamInputFormat: true });
    properties.choice('stream.recordreader.slowmatch', { false: true });
    return { format: 'xml', begin: mark('stream.recordreader.begin'), end: mark('stream.recordreader.end') };
  }
  const formats = { TextInputFormat: false, KeyValueTextInputFormat: true };
  const hasKeys = properties.choice('mapred.input.format.class', formats) ?? false;
  properties.choice('stream.map.input.ignoreKey', { [String(!hasKeys)]: true });
  if (!hasKeys) return { format: 'text' };
  const separator = properties.separator('mapreduce.input.keyvaluelinerecordreader.key.value.separator');
  return { format: 'key-value', separator };
}

function readCuts(
  properties: Properties,
): Pick<Rules, 'mapOutput' | 'reduceInputSeparator' | 'combineOutput' | 'reduceOutput'> {
  const cutOf = (separator: string, keyFields: string): Cut => ({
    separator: properties.separator(separator),
    keyFields: properties.whole(keyFields, 1, MOST_KEY_FIELDS) ?? 1,
  });
  const reduceNames = [
    'stream.reduce.output.field.separator',
    'stream.num.reduce.output.key.fields',
  ] as const;
  const mapOutput = cutOf('stream.map.output.field.separator', MAP_KEY_FIELDS);
  const reduceInputSeparator = properties.separator('stream.reduce.input.field.separator');
  const reduceOutput = cutOf(...reduceNames);
  // Hadoop reads a combiner as it does a reducer, which by default cuts a key of several fields short.
  const asFed = {
    separator: reduceInputSeparator,
    keyFields: reduceInputSeparator === mapOutput.separator ? mapOutput.keyFields : 1,
  };
  const combineOutput = reduceNames.some((name) => properties.has(name)) ? reduceOutput : asFed;
  return { mapOutput, reduceInputSeparator, combineOutput, reduceOutput };
}

/** `fieldsInKey` is known when the mapper's lines are cut at the separator that the options count by. */
function readOptions(properties: Properties, name: string, fieldsInKey: number): KeyField[] | undefined {
  const keys = properties.parsed(
    name,
    'options such as "-k2,2nr -k1,1", with only k, n and r',
    readKeyFields,
  );
  const beyond = keys?.find(({ field }) => field > fieldsInKey)?.field;
  if (beyond === undefined) return keys;
  return properties.refuse(
    name,
    `names field ${beyond}, which is not in the key. Set ${MAP_KEY_FIELDS}=${beyond}`,
  );
}

/** Hadoop ignores these options without their class, and the job then looks right and is not. */
function refuseWithout(properties: Properties, names: readonly string[], needed: string): void {
  for (const name of names)
    if (properties.text(name) !== undefined) properties.refuse(name, `has no effect without ${needed}`);
}

function readPartitioner(properties: Properties, fieldsInKey: number): Rules['partitionBy'] {
  if (!properties.choice(PARTITIONER, { KeyFieldBasedPartitioner: true, HashPartitioner: false })) {
    const needed = '-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner';
    refuseWithout(properties, [PARTITION_OPTIONS, PARTITION_FIELDS], needed);
    return null;
  }
  const endField = properties.whole(PARTITION_FIELDS, 1, MOST_KEY_FIELDS);
  const keys = readOptions(properties, PARTITION_OPTIONS, fieldsInKey);
  if (keys && endField) properties.refuse(PARTITION_FIELDS, `cannot be given with ${PARTITION_OPTIONS}`);
  return keys ?? [{ ...WHOLE_KEY, endField: endField ?? 0 }];
}

function readComparator(properties: Properties, fieldsInKey: number): Rules['sortBy'] {
  if (properties.choice(COMPARATOR, { KeyFieldBasedComparator: true }))
    return readOptions(properties, SORT_OPTIONS, fieldsInKey) ?? [];
  refuseWithout(
    properties,
    [SORT_OPTIONS],
    `${COMPARATOR}=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator`,
  );
  return [];
}

function readSelections(properties: Properties, { mapper, reducer }: Programs): Rules['selection'] {
  const read = (phase: string, program: Program): Selection => {
    const name = `mapreduce.fieldsel.${phase}.output.key.value.fields.spec`;
    const selection = properties.parsed(name, 'fields such as "6,5,1-3:0-"', readSelection);
    if (program !== 'fields') refuseWithout(properties, [name], `FieldSelectionMapReduce in the ${phase}`);
    else if (!properties.has(name)) properties.refuse(name, 'is needed to select fields');
    return selection ?? { key: [], value: [], restFrom: null };
  };
  const separator = properties.separator('mapreduce.fieldsel.data.field.separator');
  return { separator, map: read('map', mapper), reduce: read('reduce', reducer) };
}

function readCodec(properties: Properties): Rules['codec'] {
  const name = 'mapreduce.output.fileoutputformat.compress';
  if (!properties.has(name)) refuseWithout(properties, [`${name}.codec`], `${name}=true`);
  if (!properties.flag(name)) {
    properties.text(`${name}.codec`);
    return null;
  }
  const codecs = {
    GzipCodec: 'gzip',
    BZip2Codec: 'bzip2',
    ZStandardCodec: 'Zstandard',
    DefaultCodec: 'zlib',
    DeflateCodec: 'zlib',
  } as const;
  return properties.choice(`${name}.codec`, codecs) ?? 'zlib';
}

/** Settings that may only say what is true here anyway. */
function readConstants(properties: Properties): void {
  for (const phase of ['map', 'reduce'])
    for (const way of ['input', 'output']) properties.choice(`stream.${phase}.${way}`, { text: true });
  for (const half of ['key', 'value'])
    properties.choice(`mapreduce.map.output.${half}.class`, { Text: true });
  properties.choice('mapreduce.input.fileinputformat.input.dir.recursive', { true: true });
  properties.choice('mapreduce.fileoutputcommitter.marksuccessfuljobs', { true: true });
  properties.choice('mapred.skip.mode.enabled', { false: true });
  for (const name of ['mapred.child.env', 'mapreduce.map.env', 'mapreduce.reduce.env'])
    if (properties.text(name) !== undefined)
      properties.refuse(name, 'is not supported. Give each variable with -cmdenv');
  for (const name of ['fs.defaultFS', 'fs.default.name'])
    properties.choice(name, { 'file:///': true, local: true });
}

/** Faults go to `properties`, and the result then means nothing. */
export function readRules(properties: Properties, programs: Programs): Rules {
  readConstants(properties);
  const cuts = readCuts(properties);
  const keySeparator = properties.separator('mapreduce.map.output.key.field.separator');
  const isCutAlike = programs.mapper === 'command' && keySeparator === cuts.mapOutput.separator;
  const fieldsInKey = isCutAlike ? cuts.mapOutput.keyFields : Infinity;
  const outputFormats = { TextOutputFormat: false, LazyOutputFormat: true };
  properties.choice('mapreduce.output.lazyoutputformat.outputformat', { TextOutputFormat: true });
  return {
    ...programs,
    ...cuts,
    input: readInput(properties),
    minSplitBytes: Math.min(
      properties.whole('mapreduce.input.fileinputformat.split.minsize', 0, 2 ** 63) ?? 0,
      Number.MAX_SAFE_INTEGER,
    ),
    failsOnExitCode: properties.flag('stream.non.zero.exit.is.failure') ?? true,
    mapInputSeparator: properties.separator('stream.map.input.field.separator'),
    keySeparator,
    partitionBy: readPartitioner(properties, fieldsInKey),
    sortBy: readComparator(properties, fieldsInKey),
    selection: readSelections(properties, programs),
    outputSeparator: properties.separator('mapreduce.output.textoutputformat.separator'),
    codec: readCodec(properties),
    lazyOutput:
      properties.choice('mapred.output.format.class', outputFormats) ||
      properties.has('mapreduce.output.lazyoutputformat.outputformat'),
  };
}
