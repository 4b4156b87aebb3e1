import { type Command, InvalidArgumentError, Option } from 'commander';
import { QUIRKS } from '../../redfish/emulator/quirks.js';
import type { EmulateOptions } from '../emulate.js';

const MOST_SERVERS = 500;

const HELP = `
Each server has a file as its disk. Booted from media that the service has built, it runs an emulated agent.

Example:
  statehouse bmc emulate --count 3 > lab.csv    # and, in a second terminal:
  statehouse import lab.csv`;

function between(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

function webUrl(text: string): string {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return text.replace(/\/+$/, '');
  throw new InvalidArgumentError('It must be an http(s) URL.');
}

export function registerEmulate(bmc: Command): void {
  bmc
    .command('emulate')
    .description('serve emulated servers on loopback, to rehearse with, and print them as a CSV')
    .option('--count <number>', 'how many servers', between(1, MOST_SERVERS), 1)
    .option('--port <number>', 'the port of their BMCs; 0 picks a free one', between(0, 65_535), 8000)
    .addOption(
      new Option('--iso <kind>', 'what a prebuilt ISO behaves as')
        .choices(['silent', 'agent', 'installer'])
        .default('silent'),
    )
    .addOption(
      new Option('--service <url>', 'the service that such an ISO calls')
        .env('STATEHOUSE_URL')
        .argParser(webUrl)
        .default('http://127.0.0.1:7071'),
    )
    .addOption(
      new Option('--quirk <name...>', 'things that real BMCs do')
        .choices(Object.keys(QUIRKS))
        .default([], 'none'),
    )
    .addHelpText('after', HELP)
    .action(async (options: EmulateOptions) => (await import('../emulate.js')).emulate(options));
}
