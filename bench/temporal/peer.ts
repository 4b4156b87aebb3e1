import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { freePort } from '../../test/support/free-port.js';
import { eventually } from '../../test/support/service.js';
import { type EventPeer, startPeer } from '../support/peer-process.js';

const HOME = resolve(import.meta.dirname, '../../.cache/temporal');
const SERVER = join(HOME, 'server/bin/temporal');
const SDK = ['client', 'worker', 'workflow'].map((name) => `@temporalio/${name}@1.28`);

/** Kept out of the project's own dependencies, since Temporal's SDK is large and only this needs it. */
function install(): void {
  if (!existsSync(SERVER)) {
    execFileSync(
      'micromamba',
      ['create', '-qy', '-p', join(HOME, 'server'), '-c', 'conda-forge', 'temporalio-cli'],
      { stdio: 'inherit' },
    );
  }
  if (!existsSync(join(HOME, 'node_modules/@temporalio')))
    execFileSync('npm', ['install', '--prefix', HOME, ...SDK], { stdio: 'inherit' });
  for (const file of ['worker.cjs', 'workflow.cjs'])
    cpSync(join(import.meta.dirname, file), join(HOME, file));
}

/** Temporal's development server on an SQLite file, with one worker. With `url`, each update calls that in an activity. */
export async function startTemporal(url?: string): Promise<EventPeer> {
  install();
  const data = mkdtempSync(join(tmpdir(), 'temporal-'));
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const flags = [
    '--headless',
    '--ip',
    '127.0.0.1',
    '--port',
    String(port),
    '--db-filename',
    join(data, 'temporal.db'),
  ];
  const noVersionCheck = ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'];
  const stopServer = startPeer(SERVER, ['server', 'start-dev', ...flags, ...noVersionCheck], {
    TEMPORAL_VERSION_CHECK_DISABLED: '1',
  });

  const { Client, Connection } = createRequire(join(HOME, 'worker.cjs'))('@temporalio/client');
  const connection = await eventually(() => Connection.connect({ address }));
  await eventually(() => connection.workflowService.describeNamespace({ namespace: 'default' }));
  const { workflow } = new Client({ connection });
  const stopWorker = startPeer(process.execPath, [join(HOME, 'worker.cjs'), address]);
  return {
    create: (workflowId) => workflow.start('toggle', { workflowId, taskQueue: 'bench', args: [url] }),
    flip: (id) => workflow.getHandle(id).executeUpdate('flip'),
    async stop(): Promise<void> {
      await connection.close();
      await stopWorker();
      await stopServer();
      rmSync(data, { recursive: true });
    },
  };
}
