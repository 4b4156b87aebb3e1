import type { Command } from 'commander';
import type { DemoOptions, StartHost } from '../demo/index.js';

export function register(program: Command, startHost: StartHost): void {
  program
    .command('demo')
    .description('deploy one emulated server and let another time out, printing each step')
    .option('--verbose', 'print every read of a BMC too')
    .option('--keep', 'leave the service running afterwards, to look at the dashboard')
    .action(async (options: DemoOptions) => {
      const { runDemo } = await import('../demo/index.js');
      await runDemo(options, startHost);
    });
}
