import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import type { BulkResult } from '../../features/machines/bulk-schemas.js';
import {
  CliError,
  count,
  type JsonFlag,
  print,
  printable,
  progress,
  withJsonFlag,
} from '../../kit/cli/output.js';
import { connect } from '../machines/flags.js';

export function register(program: Command): void {
  withJsonFlag(program.command('pause'))
    .description("put off every call of a machine's hooks; events and timers go on")
    .argument('<machine>')
    .option('--reason <text>', 'shown to other operators')
    .action(async (name: string, flags: JsonFlag & { reason?: string }) => {
      const pause = await (await connect()).machine(name).pause(flags.reason);
      print(flags, pause, () =>
        printable(
          `The hooks of ${name} are paused, since ${pause.since} by ${pause.by}. Open calls finish. Events and timers go on, timeouts too.`,
        ),
      );
    });

  withJsonFlag(program.command('resume'))
    .description("end a machine's pause, and make the calls that were put off")
    .argument('[machine]')
    .option('--restored', 'in place of a machine: all that a restore has left paused')
    .action(async (machine: string | undefined, flags: JsonFlag & { restored?: boolean }) => {
      if ((machine === undefined) === !flags.restored)
        throw new CliError('Name one machine, or give --restored.', EXIT.invalid);
      const client = await connect();
      const names = machine === undefined ? await pausedByRestore() : [machine];
      const results: { name: string; items: BulkResult[] }[] = [];
      for (const name of names) {
        const meter = progress('Resumed');
        results.push({
          name,
          items: await client.machine(name).resume({ onProgress: meter.update }).finally(meter.finish),
        });
      }
      const items = results.flatMap((result) => result.items);
      print(flags, flags.restored ? { machines: names, items } : { items }, () => {
        const shown = results
          .filter((result) => !flags.restored || result.items.length > 0)
          .flatMap(linesFor);
        if (flags.restored)
          shown.push(
            names.length > 0
              ? 'The pause that the restore left has ended.'
              : 'No restore has left hooks paused here.',
          );
        return shown.map(printable).join('\n');
      });
      if (items.some(({ outcome }) => outcome === 'refused')) process.exitCode = EXIT.partial;
    });
}

function linesFor({ name, items }: { name: string; items: readonly BulkResult[] }): string[] {
  return [
    `The hooks of ${name} run. ${count(items.length, 'instance')} had a call put off.`,
    ...items
      .filter(({ outcome }) => outcome === 'refused')
      .map(({ id, detail }) => `${id} was not woken: ${detail}`),
  ];
}

async function pausedByRestore(): Promise<string[]> {
  const { connectionFromEnv } = await import('../../client/connection.js');
  const { statusSchema } = await import('../../features/backup/schemas.js');
  const { hold, pausedByRestore } = statusSchema.parse(
    await connectionFromEnv().request('GET', '/api/backup'),
  );
  if (hold?.reason === 'restore')
    throw new CliError('The restore is not finished. Run it again.', EXIT.refused);
  if (hold?.reason === 'move')
    throw new CliError('This service has moved. Set STATEHOUSE_URL to its copy.', EXIT.refused);
  return pausedByRestore;
}
