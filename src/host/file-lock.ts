import Sqlite from 'libsql';

export interface Lock {
  release(): void;
}

/** The operating system holds it for this process, and releases it even after a crash. Undefined if another has it. */
export function lockFile(path: string): Lock | undefined {
  const lock = new Sqlite(path);
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    return { release: () => void lock.close() };
  } catch (error) {
    lock.close();
    if ((error as { code?: string }).code === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}
