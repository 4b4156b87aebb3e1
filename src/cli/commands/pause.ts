import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import { count, type JsonFlag, print, printable, progress, withJsonFlag } from '../../kit/cli/output.js';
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
    .argument('<machine>')
    .action(async (name: string, flags: JsonFlag) => {
      const meter = progress('Resumed');
      const items = await (await connect())
        .machine(name)
        .resume({ onProgress: meter.update })
        .finally(meter.finish);
      const refused = items.filter(({ outcome }) => outcome === 'refused');
      print(flags, { items }, () =>
        [
          `The hooks of ${name} run. ${count(items.length, 'instance')} had a call put off.`,
          ...refused.map(({ id, detail }) => `${id} was not woken: ${detail}`),
        ]
          .map(printable)
          .join('\n'),
      );
      if (refused.length > 0) process.exitCode = EXIT.partial;
    });
}
