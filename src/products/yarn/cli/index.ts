import type { Command } from 'commander';
import { register as submit } from './commands/submit.js';
import { register as worker } from './commands/worker.js';

export function addYarnCommands(program: Command): void {
  submit(program);
  worker(program);
}
