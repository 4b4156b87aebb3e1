import { availableParallelism, homedir, totalmem } from 'node:os';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { CliError, EXIT, loggerFromEnv, logToStdout } from '../../../../kit/cli/index.js';
import { MAX_NODE_VCORES } from '../../limits.js';
import { memoryFlag, wholeFlag } from '../submit/flags.js';

interface WorkerFlags {
  name?: string;
  memory?: number;
  cores?: number;
  folder?: string;
  logLimit?: number;
  isolation: boolean;
}

const LOG_LIMIT_MB = 32;

/** Leaves a fifth for the system. */
const defaultMemoryMb = (): number =>
  Math.floor((Math.min(totalmem(), process.constrainedMemory() || Infinity) * 0.8) / 2 ** 20);

export function register(program: Command): void {
  program
    .command('worker')
    .description('run the containers of applications and jobs on this machine')
    .option('--name <name>', "the node's name (default: the host's)")
    .option('--memory <size>', 'memory to offer, in MB or such as 16g (default: 80% of it)', memoryFlag)
    .option('--cores <count>', 'cores to offer (default: all)', wholeFlag)
    .option('--folder <folder>', 'for containers, downloads and logs (default: ~/.statehouse/worker)')
    .option(
      '--log-limit <size>',
      `of one container's logs, in MB or such as 1g (default: ${LOG_LIMIT_MB})`,
      memoryFlag,
    )
    .option('--no-isolation', "let containers read the worker's credential, where that cannot be prevented")
    .action(work);
}

async function work(flags: WorkerFlags): Promise<void> {
  if (process.platform === 'win32') throw new CliError('A worker needs a POSIX system. On Windows, use WSL.');
  const { connectionFromEnv } = await import('../../../../client/index.js');
  const { NODE_NAME, NODE_NAME_HINT } = await import('../../protocol.js');
  const { runWorker } = await import('../../worker/run.js');
  const name = flags.name?.trim();
  if (name !== undefined && !NODE_NAME.test(name))
    throw new CliError(`--name ${NODE_NAME_HINT}.`, EXIT.invalid);

  if (flags.cores === 0 || flags.memory === 0 || flags.logLimit === 0)
    throw new CliError('--cores, --memory and --log-limit must be above 0.', EXIT.invalid);

  const connection = connectionFromEnv();
  const needsIsolation = flags.isolation && connection.hasCredential;
  const isolation = needsIsolation ? await (await import('../../worker/isolation.js')).isolation() : [];

  logToStdout();
  const stop = new AbortController();
  // A worker started with an IPC channel stops with its parent.
  for (const cause of ['SIGINT', 'SIGTERM', 'disconnect']) process.once(cause, () => stop.abort());
  process.channel?.unref();
  await runWorker({
    connection,
    isolation,
    logLimitBytes: (flags.logLimit ?? LOG_LIMIT_MB) * 2 ** 20,
    name,
    memoryMb: flags.memory ?? defaultMemoryMb(),
    vcores: flags.cores ?? Math.min(availableParallelism(), MAX_NODE_VCORES),
    folder: resolve(flags.folder ?? join(homedir(), '.statehouse', 'worker')),
    allowList: process.env.STATEHOUSE_ALLOWED_ADDRESSES?.trim() || undefined,
    log: loggerFromEnv(),
    signal: stop.signal,
  });
}
