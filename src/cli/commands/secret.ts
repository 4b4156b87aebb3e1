import type { Command } from 'commander';

export function register(program: Command): void {
  program
    .command('secret')
    .description('print a new signing secret, for a webhook or a subscription')
    .action(async () => {
      const { newSigningSecret } = await import('../../net/webhook-endpoint.js');
      console.log(newSigningSecret());
    });
}
