import type { Command } from 'commander';
import type { HistoryView } from '../../features/machines/schemas.js';
import { type JsonFlag, print, printable, table, withJsonFlag } from '../../kit/cli/output.js';
import { connect } from '../machines/flags.js';
import { describeMove, detailLines, remarkOf, roughly } from '../machines/show.js';

export function register(program: Command): void {
  withJsonFlag(program.command('history'))
    .description('show all that has happened to an instance, oldest first')
    .argument('<machine>')
    .argument('<id>')
    .option('--no-details', "leave out each row's data and changed fields")
    .action(async (name: string, id: string, flags: JsonFlag & { details: boolean }) => {
      const items: HistoryView[] = [];
      for await (const row of (await connect()).machine(name).history(id))
        items.push(flags.details ? row : { ...row, details: undefined });
      const rows = items.map((row, index) => {
        const before = items[index - 1];
        const gap = before && `+${roughly(Date.parse(row.at) - Date.parse(before.at))}`;
        return [row.version, row.at, gap, row.event, describeMove(row), row.by, remarkOf(row)];
      });
      print(flags, { items }, () => {
        const [header, ...lines] = table(['#', 'at', 'after', 'event', 'state', 'by', 'note'], rows).split(
          '\n',
        );
        const explained = items.flatMap((row, index) => [
          lines[index],
          ...detailLines(row).map((line) => `      ${printable(line)}`),
        ]);
        return [header, ...explained].join('\n');
      });
    });
}
