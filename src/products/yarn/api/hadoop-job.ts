import type { z } from 'zod';
import { MAX_MAPS, MAX_REDUCES, MAX_TASK_ATTEMPTS } from '../limits.js';
import { Properties } from '../streaming/properties.js';
import { currentName, kindOf, variableNameOf } from '../streaming/property-names.js';
import { readRules } from '../streaming/read-rules.js';
import type { Program, Rules } from '../streaming/rules.js';
import * as field from './fields.js';
import type { JobFields } from './job-fields.js';

const CLASS_NAME = /^([a-z_]\w*\.){2,}[A-Z][\w$]*$/;
const LIBRARY = 'org.apache.hadoop.mapred.lib.';
const CLASSES = {
  mapper: { IdentityMapper: 'identity', FieldSelectionMapReduce: 'fields' },
  combiner: {},
  reducer: {
    IdentityReducer: 'identity',
    FieldSelectionMapReduce: 'fields',
    'aggregate.ValueAggregatorReducer': 'aggregate',
  },
} as const;

export interface HadoopJob {
  readonly job: JobFields;
  readonly rules: Rules;
  /** What was given and changes nothing here. */
  readonly unused: string[];
}

function programOf(job: JobFields, role: keyof typeof CLASSES, context: z.RefinementCtx): Program {
  const command = job[role];
  if (command === undefined) return 'identity';
  if (role === 'reducer' && command.toLowerCase() === 'aggregate') return 'aggregate';
  if (!CLASS_NAME.test(command) || job.files.some(({ name }) => name === command)) return 'command';
  const known = Object.entries<Program>(CLASSES[role]).find(([name]) => LIBRARY + name === command);
  if (!known) {
    const message = `${command} is a Java class, which cannot run here. Give a command`;
    context.addIssue({ code: 'custom', path: [role], message });
  }
  return known?.[1] ?? 'command';
}

/** As in Hadoop, a field of the job wins over the setting that means the same. */
function withSettings(job: JobFields, properties: Properties): JobFields {
  const label = (name: string): string | undefined =>
    properties.parsed(name, 'up to 200 characters', (text) => field.label.safeParse(text).data);
  const attempts = ['map', 'reduce'].flatMap(
    (phase) => properties.whole(`mapreduce.${phase}.maxattempts`, 1, MAX_TASK_ATTEMPTS) ?? [],
  );
  const settings = {
    name: label('mapreduce.job.name'),
    queue: label('mapreduce.job.queuename'),
    maps: properties.whole('mapreduce.job.maps', 1, MAX_MAPS),
    reduces: properties.whole('mapreduce.job.reduces', 0, MAX_REDUCES) ?? 1,
    taskTimeout: properties.whole('mapreduce.task.timeout', 0, 2 ** 31),
    taskAttempts: attempts.length > 0 ? Math.min(...attempts) : undefined,
    mapFailuresPercent: properties.whole('mapreduce.map.failures.maxpercent', 0, 100),
    reduceFailuresPercent: properties.whole('mapreduce.reduce.failures.maxpercent', 0, 100),
  };
  const tags = properties.parsed(
    'mapreduce.job.tags',
    'up to ten tags',
    (text) => field.tags.safeParse(text.split(',')).data,
  );
  return {
    ...settings,
    ...job,
    tags: job.tags.length > 0 ? job.tags : (tags ?? []),
    ...(job.reducer === 'NONE' && { reducer: undefined, reduces: 0 }),
  };
}

function variablesOf(given: Readonly<Record<string, string>>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(given).flatMap(([name, value]) =>
      [name, currentName(name)].map((spelling) => [variableNameOf(spelling), value]),
    ),
  );
}

/** Reads a job as Hadoop Streaming would, with its settings and its defaults. */
export function readHadoopJob(fields: JobFields, context: z.RefinementCtx): HadoopJob {
  const given = fields.properties ?? {};
  const properties = new Properties(given);
  const { reducer, combiner, ...common } = withSettings(fields, properties);
  const job: JobFields = common.reduces === 0 ? common : { ...common, reducer, combiner };
  const programs = { mapper: programOf(job, 'mapper', context), reducer: programOf(job, 'reducer', context) };
  programOf(job, 'combiner', context);
  const rules = readRules(properties, programs);

  if (rules.input.format === 'text' && rules.mapper === 'identity' && rules.reducer === 'identity') {
    const message =
      "Hadoop's identity mapper would put each line's offset before it, which is not done here. Give the mapper cat";
    context.addIssue({ code: 'custom', path: ['mapper'], message });
  }
  for (const name of properties.unread.filter((name) => kindOf(name) === 'unsupported'))
    properties.refuse(name, 'is misspelt, or is a setting that could change the result and is not supported');
  for (const { name, message } of properties.faults)
    context.addIssue({ code: 'custom', path: ['properties', name], message });

  const skipped = job.reduces === 0 ? [reducer && 'reducer', combiner && 'combiner'] : [];
  return {
    job: {
      ...job,
      environment: { ...variablesOf({ 'mapred.job.name': job.name ?? '', ...given }), ...job.environment },
    },
    rules,
    unused: [
      ...skipped.filter((name) => typeof name === 'string'),
      ...properties.unread.filter((name) => kindOf(name) === 'tuning'),
    ],
  };
}
