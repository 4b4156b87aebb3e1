#!/usr/bin/env node
import { readdirSync, readFileSync } from 'node:fs';
import { Command } from 'commander';
import { z } from 'zod';
import { messageOf } from '../base/errors.js';
import { complain } from '../kit/cli/output.js';
import { addIronicCommands } from '../products/ironic/cli/index.js';
import { addYarnCommands } from '../products/yarn/cli/index.js';

const COMMANDS = new URL('./commands/', import.meta.url);
const manifest = readFileSync(new URL('../../../package.json', import.meta.url), 'utf8');
const { version, description } = z
  .object({ version: z.string(), description: z.string() })
  .parse(JSON.parse(manifest));

const program = new Command('statehouse')
  .description(description)
  .version(version)
  .showHelpAfterError('(add --help for usage)');
const commands: { register(program: Command): void }[] = await Promise.all(
  readdirSync(COMMANDS)
    .filter((file) => file.endsWith('.js'))
    .map((file) => import(new URL(file, COMMANDS).href)),
);
for (const { register } of commands) register(program);
addIronicCommands(program, async (options) => (await import('../host/index.js')).startHost(options));
addYarnCommands(program);
// Set last, so that the commands do not inherit it and keep their own subcommands in order.
program.configureHelp({ sortSubcommands: true });

// A reader such as `head` may stop early, which is no error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  complain(messageOf(error));
  process.exit(z.object({ exitCode: z.number() }).safeParse(error).data?.exitCode ?? 1);
}
