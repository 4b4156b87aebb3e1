// `statehouse/kit/cli`: what a command is written with. It is apart from the kit so that commands start quickly.

export { EXIT } from '../../base/exit-codes.js';
export { loggerFromEnv, logToStdout } from '../../base/log.js';
export { FileError, readTextFile } from '../../base/text-file.js';
export { CliError, count, type JsonFlag, print, printable, progress, table, withJsonFlag } from './output.js';
