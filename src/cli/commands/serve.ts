import { resolve } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';

interface ServeFlags {
  port: number;
  host: string;
  data: string;
  machines?: string[];
  app?: string;
  tlsCert?: string;
  tlsKey?: string;
}

export function register(program: Command): void {
  program
    .command('serve')
    .description('run the service in this process, on SQLite')
    .option('--port <port>', 'port to listen on; 0 picks a free one', parsePort, 7071)
    .option(
      '--host <address>',
      'address to listen on; beyond loopback it needs STATEHOUSE_CREDENTIALS',
      '127.0.0.1',
    )
    .option('--data <folder>', 'where the data is kept', './data')
    .option('--machines <file>', 'a file or module of your own machines; may be repeated', collect)
    .option('--app <file>', 'your own entry point, which calls registerStatehouse', once)
    .option('--tls-cert <file>', 'serve HTTPS with this certificate, followed by its chain, in PEM')
    .option('--tls-key <file>', "the certificate's private key, in PEM")
    .action(async ({ app, ...flags }: ServeFlags) => {
      const { serve } = await import('../../host/serve.js');
      await serve({ ...flags, entry: app === undefined ? undefined : await prepareEntry(app) });
    });
}

async function prepareEntry(file: string): Promise<string> {
  const { readTextFile } = await import('../../base/text-file.js');
  const { isModule, prepareImport } = await import('../../definitions/machine-module.js');
  if (!isModule(file))
    throw new Error(`--app takes a .js or .ts module. A machine in YAML or JSON goes to --machines.`);
  // Reading it first gives a missing file a clearer message than Node's.
  await readTextFile(file);
  await prepareImport(file);
  return resolve(file);
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text.trim()) || Number(text) > 65_535) {
    throw new InvalidArgumentError('A port is a whole number from 0 to 65535.');
  }
  return Number(text);
}

function collect(file: string, files: string[] = []): string[] {
  return [...files, file];
}

function once(file: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError('An app has one entry point.');
  return file;
}
