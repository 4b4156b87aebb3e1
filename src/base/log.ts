import { z } from 'zod';
import { readEnv } from './env.js';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** The value of `STATEHOUSE_LOG_LEVEL`. */
export const logLevelText = z.string().toLowerCase().pipe(z.enum(LOG_LEVELS)).default('info');

/** Writes one JSON line. Never pass it a secret or users' data. */
export type Logger = Record<Exclude<LogLevel, 'silent'>, (message: string, fields?: object) => void>;

let stdoutOnly = false;
const unwritten: string[] = [];

function writeLines(): void {
  if (unwritten.length > 0) console.log(unwritten.splice(0).join('\n'));
}

/**
 * Makes every logger in this process write warnings and errors to standard output too, so that a command
 * has one log. Otherwise each level has its console method, from which the Functions host takes the level.
 */
export function logToStdout(): void {
  stdoutOnly = true;
  process.once('exit', writeLines);
}

export function createLogger(threshold: LogLevel): Logger {
  const writer = (level: keyof Logger): Logger[keyof Logger] => {
    if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(threshold)) return () => {};
    return (message, fields) => {
      const line = JSON.stringify({ time: new Date().toISOString(), level, message, ...fields });
      if (!stdoutOnly) console[level](line);
      // The events of one commit share a write, as they share its sync.
      else if (unwritten.push(line) === 1) process.nextTick(writeLines);
    };
  };
  return { debug: writer('debug'), info: writer('info'), warn: writer('warn'), error: writer('error') };
}

/** A logger at the level that `STATEHOUSE_LOG_LEVEL` sets. Throws if that is not a level. */
export function loggerFromEnv(): Logger {
  return createLogger(readEnv(process.env, { STATEHOUSE_LOG_LEVEL: logLevelText }).STATEHOUSE_LOG_LEVEL);
}
