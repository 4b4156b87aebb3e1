import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, rmSync } from 'node:fs';
import { messageOf } from '../../base/errors.js';
import { EXIT } from '../../base/exit-codes.js';
import type { Connection } from '../../client/connection.js';
import { ApiError } from '../../client/errors.js';
import { type ExportRequest, exportPageSchema } from '../../features/backup/schemas.js';
import { lockFile } from '../../host/file-lock.js';
import { CliError, complain, progress, statusLine } from '../../kit/cli/output.js';
import { endHoldWith, RETRIES } from './calls.js';
import { PartialExport } from './partial-export.js';
import { type Survey, surveyExport } from './survey.js';

const INTERRUPTED = 130;

/** The file gets its name only once it is whole and has been read back. */
export async function runExport(
  connection: Connection,
  file: string,
  mode: ExportRequest['mode'],
): Promise<Survey> {
  await requireExportable(connection, mode);
  const lockPath = `${file}.lock`;
  const lock = beside(file, () => {
    appendFileSync(lockPath, '');
    return lockFile(lockPath);
  });
  if (!lock) throw new CliError(`Another export is writing ${file}.`, EXIT.refused);
  try {
    if (existsSync(file))
      throw new CliError(`${file} exists already. An export never replaces a file.`, EXIT.refused);
    return await write(
      connection,
      beside(file, () => new PartialExport(file)),
      mode,
    );
  } finally {
    rmSync(lockPath, { force: true });
    lock.release();
  }
}

/** Before any file is made, so that a wrong address or a wrong token leaves none. A first page holds nothing. */
async function requireExportable(connection: Connection, mode: ExportRequest['mode']): Promise<void> {
  const body = { exportId: randomUUID(), mode };
  const page = await connection.request('POST', '/api/backup/export', { body, retries: connection.retries });
  if (!exportPageSchema.safeParse(page).success)
    throw new CliError(`${connection.url} does not answer as Statehouse does. Check STATEHOUSE_URL.`);
}

async function write(
  connection: Connection,
  partial: PartialExport,
  mode: ExportRequest['mode'],
): Promise<Survey> {
  const release = (): Promise<unknown> =>
    endHoldWith(connection, '/api/backup/release', { exportId: partial.place.exportId }, 3).catch(
      (error: unknown) =>
        complain(
          `The service may still be held: ${messageOf(error)}\nAn export's hold ends by itself in a minute. To end it now, run: statehouse release`,
        ),
    );
  try {
    await fetchPages(connection, partial, mode);
    if (mode === 'exact') await release();
    const survey = await readBack(partial);
    partial.finish();
    return survey;
  } catch (error) {
    if (error instanceof ApiError && error.code === 'other-service')
      throw new CliError(
        `${partial.path} was begun on another service than ${connection.url}. Set STATEHOUSE_URL to that one, or remove the file.`,
        EXIT.refused,
      );
    if (partial.place.cursor === null) partial.discard();
    else if (mode !== 'live') await release();
    throw error;
  }
}

function beside<Opened>(file: string, open: () => Opened): Opened {
  try {
    return open();
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw new CliError(
      `Cannot write ${file}: ${isMissing ? 'its folder does not exist' : messageOf(error)}.`,
      EXIT.invalid,
    );
  }
}

async function fetchPages(
  connection: Connection,
  partial: PartialExport,
  mode: ExportRequest['mode'],
): Promise<void> {
  const status = statusLine();
  // The request under way is let finish, since it could otherwise take the hold again after the release.
  let isInterrupted = false;
  const interrupt = (): void => {
    isInterrupted = true;
  };
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  for (const signal of signals) process.once(signal, interrupt);
  try {
    for (let isUnbroken = false; !isInterrupted; isUnbroken = true) {
      const answer = await connection.request('POST', '/api/backup/export', {
        body: { ...partial.place, mode, isUnbroken },
        retries: RETRIES,
      });
      const page = exportPageSchema.parse(answer);
      partial.add(page);
      if (page.cursor === null) return;
      status.show(page.activity);
    }
    throw new CliError('The export was interrupted. Run the same command to go on.', INTERRUPTED);
  } finally {
    status.finish();
    for (const signal of signals) process.off(signal, interrupt);
  }
}

async function readBack(partial: PartialExport): Promise<Survey> {
  const meter = progress('Lines checked');
  try {
    return await surveyExport(partial.path, meter.update);
  } catch (error) {
    partial.discard();
    throw new CliError(`${messageOf(error)} It has been removed.`);
  } finally {
    meter.finish();
  }
}
