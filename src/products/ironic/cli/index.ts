import type { Command } from 'commander';
import { register as bmc } from './commands/bmc.js';
import { register as demo } from './commands/demo.js';
import { register as importNodes } from './commands/import.js';
import type { StartHost } from './demo/index.js';

export function addIronicCommands(program: Command, startHost: StartHost): void {
  bmc(program);
  demo(program, startHost);
  importNodes(program);
}
