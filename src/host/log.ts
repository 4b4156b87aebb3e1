import { messageOf } from '../base/errors.js';

export type LogLevel = 'trace' | 'debug' | 'information' | 'warning' | 'error' | 'critical';

/** Takes one finished line. */
export type Log = (level: LogLevel, line: string) => void;

export const printLog: Log = (level, line) => {
  if (level !== 'trace' && level !== 'debug') process.stdout.write(`${line}\n`);
};

/** The host's own messages are JSON lines, like the app's. */
export function logFailure(log: Log, message: string, error: unknown): void {
  const line = { time: new Date().toISOString(), level: 'error', message, error: messageOf(error) };
  log('error', JSON.stringify(line));
}
