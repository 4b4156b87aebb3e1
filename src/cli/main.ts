#!/usr/bin/env node
import { readdirSync, readFileSync } from 'node:fs';
import { Command } from 'commander';
import { z } from 'zod';
import { messageOf } from '../fsm/faults.js';
import { complain } from './output.js';

const commandsFolder = new URL('./commands/', import.meta.url);
const manifest = readFileSync(new URL('../../../package.json', import.meta.url), 'utf8');
const { version, description } = z
  .object({ version: z.string(), description: z.string() })
  .parse(JSON.parse(manifest));

const program = new Command('statehouse')
  .description(description)
  .version(version)
  .showHelpAfterError('(add --help for usage)');
for (const file of readdirSync(commandsFolder)
  .filter((name) => name.endsWith('.js'))
  .sort()) {
  const command: { register(program: Command): void } = await import(new URL(file, commandsFolder).href);
  command.register(program);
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
