import { resolve } from 'node:path';
import { CliError, EXIT, type JsonFlag } from '../../../../kit/cli/index.js';
import { resourcesFor } from './files.js';

export interface SubmitFlags extends JsonFlag {
  name?: string;
  memory?: number;
  cores?: number;
  attempts?: number;
  file?: string[];
  env?: string[];
  detach?: boolean;
  input?: string[];
  output?: string;
  mapper?: string;
  reducer?: string;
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
  'reducer',
  'maps',
  'reduces',
  'parallelism',
  'taskTimeout',
  'mapFailures',
  'reduceFailures',
] as const;

const invalid = (message: string): CliError => new CliError(message, EXIT.invalid);

/** Several words are a program and its arguments, which must reach it as they are. */
function commandLine(words: readonly string[]): string {
  if (words.length === 1) return words.join('');
  return words
    .map((word) => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`))
    .join(' ');
}

function variableOf(setting: string): [string, string] {
  const cut = setting.indexOf('=');
  if (cut >= 0) return [setting.slice(0, cut).trim(), setting.slice(cut + 1)];
  const value = process.env[setting];
  if (typeof value !== 'string')
    throw invalid(`--env: ${setting} is not set here. Give it as ${setting}=value.`);
  return [setting, value];
}

export async function requestFor(words: readonly string[], flags: SubmitFlags): Promise<Request> {
  const isJob = JOB_FLAGS.some((flag) => flags[flag] !== undefined);
  if (isJob === words.length > 0)
    throw invalid('Give either a command, or --input, --output and --mapper for a job.');
  if (flags.attempts === 0) throw invalid('--attempts must be at least 1.');
  const files = await resourcesFor(flags.file ?? []);
  const variables = (flags.env ?? []).map(variableOf);
  const resource = { memory: flags.memory, vCores: flags.cores };

  if (!isJob) {
    const command = commandLine(words);
    const launch = {
      commands: { command },
      environment: { entry: variables.map(([key, value]) => ({ key, value })) },
      'local-resources': { entry: files.map(({ name, url }) => ({ key: name, value: { resource: url } })) },
    };
    const name = flags.name ?? command.replace(/\s+/g, ' ').slice(0, 60);
    const body = {
      'application-name': name,
      'am-container-spec': launch,
      'max-app-attempts': flags.attempts,
      resource,
    };
    return { path: '/ws/v1/cluster/apps', body: (id) => ({ 'application-id': id, ...body }) };
  }

  const { name, input, output, mapper, reducer, maps, reduces, parallelism, taskTimeout } = flags;
  if (!input?.every(Boolean) || !output || !mapper)
    throw invalid('A job needs --input, --output and --mapper.');
  const body = {
    ...{ name, mapper, reducer, maps, reduces, parallelism, taskTimeout, resource, files },
    input: input.map((path) => resolve(path)),
    output: resolve(output),
    environment: Object.fromEntries(variables),
    taskAttempts: flags.attempts,
    mapFailuresPercent: flags.mapFailures,
    reduceFailuresPercent: flags.reduceFailures,
  };
  return { path: '/ws/v1/mapreduce/jobs', body: (id) => ({ id, ...body }) };
}
