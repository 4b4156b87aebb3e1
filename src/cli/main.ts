#!/usr/bin/env node
import { readdirSync, readFileSync } from 'node:fs';
import { Command } from 'commander';
import { z } from 'zod';
import { messageOf } from '../base/errors.js';
import { complain } from '../kit/cli/output.js';

const COMMAND_FOLDERS = ['./', '../products/ironic/cli/', '../products/yarn/cli/'].map(
  (path) => new URL(`${path}commands/`, import.meta.url),
);
const manifest = readFileSync(new URL('../../../package.json', import.meta.url), 'utf8');
const { version, description } = z
  .object({ version: z.string(), description: z.string() })
  .parse(JSON.parse(manifest));

const program = new Command('statehouse')
  .description(description)
  .version(version)
  .showHelpAfterError('(add --help for usage)');
for (const folder of COMMAND_FOLDERS) {
  for (const file of readdirSync(folder)
    .filter((name) => name.endsWith('.js'))
    .sort()) {
    const command: { register(program: Command): void } = await import(new URL(file, folder).href);
    command.register(program);
  }
}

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
