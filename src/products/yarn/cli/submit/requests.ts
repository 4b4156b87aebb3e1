import { resolve } from 'node:path';
import { CliError, EXIT, type JsonFlag } from '../../../../kit/cli/index.js';
import { isFile, type Shipment, shipmentOf, URL_START } from './files.js';

export interface SubmitFlags extends JsonFlag {
  name?: string;
  memory?: number;
  cores?: number;
  attempts?: number;
  file?: string[];
  archive?: string[];
  env?: string[];
  detach?: boolean;
  input?: string[];
  output?: string;
  mapper?: string;
  combiner?: string;
  reducer?: string;
  property?: string[];
  hadoop?: boolean;
  maps?: number;
  reduces?: number;
  parallelism?: number;
  taskTimeout?: string;
  mapFailures?: number;
  reduceFailures?: number;
  follow?: string;
  kill?: string;
}

export interface Request {
  readonly path: string;
  body(id: string): object;
}

const JOB_FLAGS = [
  'input',
  'output',
  'mapper',
  'combiner',
  'reducer',
  'property',
  'hadoop',
  'maps',
  'reduces',
  'parallelism',
  'taskTimeout',
  'mapFailures',
  'reduceFailures',
] as const;

const invalid = (message: string): CliError => new CliError(message, EXIT.invalid);

const shellWord = (word: string): string =>
  /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** Several words are a program and its arguments, which must reach it as they are. */
const commandLine = (words: readonly string[]): string =>
  (words.length === 1 ? words : words.map(shellWord)).join(' ');

function variableOf(setting: string): [string, string] {
  const cut = setting.indexOf('=');
  if (cut >= 0) return [setting.slice(0, cut).trim(), setting.slice(cut + 1)];
  const value = process.env[setting];
  if (typeof value !== 'string')
    throw invalid(`--env: ${setting} is not set here. Give it as ${setting}=value.`);
  return [setting, value];
}

function propertyOf(setting: string): [string, string] {
  const cut = setting.indexOf('=');
  if (cut < 0) throw invalid(`-D: give ${setting} as name=value, with no space around the =.`);
  return [setting.slice(0, cut).trim(), setting.slice(cut + 1)];
}

function pathOf(flag: string, given: string): string {
  const path = given.replace(/^file:(\/\/)?(?=\/)/i, '');
  if (URL_START.test(path))
    throw invalid(`${flag}: ${path.split(':')[0]}:// cannot be reached. Give a path that every worker sees.`);
  return resolve(path);
}

/** As in Hadoop, a command that starts with the local path of a shipped file runs the task's copy. */
const onWorker = (command: string | undefined, { names }: Shipment): string | undefined =>
  command?.trim().replace(/^\S*\/\S*/, (program) => {
    const name = names.get(resolve(program));
    return name === undefined ? program : `./${shellWord(name)}`;
  });

/** It may be on the workers all the same, so this is no error. */
async function noteUnshipped(
  { mapper, combiner, reducer }: SubmitFlags,
  { resources }: Shipment,
): Promise<void> {
  const words = [mapper, combiner, reducer].flatMap((command) => command?.split(/\s+/, 2) ?? []);
  for (const name of new Set(words.map((word) => word.replace(/^\.\//, ''))))
    if (!name.includes('/') && !resources.some((file) => file.name === name) && (await isFile(name)))
      console.error(
        `${name} is a file here, which tasks will not have unless you add --file ${shellWord(name)}.`,
      );
}

function appRequest(command: string, flags: SubmitFlags, { resources }: Shipment): Request {
  const launch = {
    commands: { command },
    environment: { entry: (flags.env ?? []).map(variableOf).map(([key, value]) => ({ key, value })) },
    'local-resources': {
      entry: resources.map(({ name, url, archive }) => ({
        key: name,
        value: { resource: url, type: archive ? 'ARCHIVE' : 'FILE' },
      })),
    },
  };
  const body = {
    'application-name': flags.name ?? command.replace(/\s+/g, ' ').slice(0, 60),
    'am-container-spec': launch,
    'max-app-attempts': flags.attempts,
    resource: { memory: flags.memory, vCores: flags.cores },
    placeholders: false,
  };
  return { path: '/ws/v1/cluster/apps', body: (id) => ({ 'application-id': id, ...body }) };
}

function jobRequest(flags: SubmitFlags, shipment: Shipment): Request {
  const { name, input, output, maps, reduces, parallelism, taskTimeout } = flags;
  const isHadoop = flags.hadoop || flags.property !== undefined;
  if (!input?.every(Boolean) || !output || !(flags.mapper || isHadoop))
    throw invalid(
      isHadoop ? 'A job needs -input and -output.' : 'A job needs --input, --output and --mapper.',
    );
  const body = {
    ...{ name, maps, reduces, parallelism, taskTimeout },
    input: input.map((path) => pathOf('--input', path)),
    output: pathOf('--output', output),
    mapper: onWorker(flags.mapper, shipment),
    combiner: onWorker(flags.combiner, shipment),
    reducer: onWorker(flags.reducer, shipment),
    files: shipment.resources,
    resource: { memory: flags.memory, vCores: flags.cores },
    environment: Object.fromEntries((flags.env ?? []).map(variableOf)),
    properties: isHadoop ? Object.fromEntries((flags.property ?? []).map(propertyOf)) : undefined,
    taskAttempts: flags.attempts,
    mapFailuresPercent: flags.mapFailures,
    reduceFailuresPercent: flags.reduceFailures,
  };
  return { path: '/ws/v1/mapreduce/jobs', body: (id) => ({ id, ...body }) };
}

export async function requestFor(words: readonly string[], flags: SubmitFlags): Promise<Request> {
  if (/^[–—−]/.test(words[0] ?? ''))
    throw invalid(`"${words[0]}" starts with a long dash, as web pages print it. Type a plain one.`);
  const isJob = JOB_FLAGS.some((flag) => flags[flag] !== undefined);
  if (isJob && words.length > 0)
    throw invalid(`"${words[0]}" belongs to no option of the job. Put a command that has spaces in quotes.`);
  if (!isJob && words.length === 0)
    throw invalid('Give either a command, or --input, --output and --mapper for a job.');
  if (flags.attempts === 0) throw invalid('--attempts must be at least 1.');
  const shipment = await shipmentOf(flags.file ?? [], flags.archive ?? []);
  await noteUnshipped(flags, shipment);
  return isJob ? jobRequest(flags, shipment) : appRequest(commandLine(words), flags, shipment);
}
