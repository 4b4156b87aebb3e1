import type { Command } from 'commander';
import type { HistoryView } from '../../features/machines/schemas.js';
import { type JsonFlag, print, table, withJsonFlag } from '../../kit/cli/output.js';
import { connect } from '../machines/flags.js';
import { describeMove, remarkOf, roughly } from '../machines/show.js';

export function register(program: Command): void {
  withJsonFlag(program.command('history'))
    .description('show all that has happened to an instance, oldest first')
    .argument('<machine>')
    .argument('<id>')
    .action(async (name: string, id: string, flags: JsonFlag) => {
      const items: HistoryView[] = [];
      for await (const row of (await connect()).machine(name).history(id)) items.push(row);
      const rows = items.map((row, index) => {
        const before = items[index - 1];
        const gap = before && `+${roughly(Date.parse(row.at) - Date.parse(before.at))}`;
        return [row.version, row.at, gap, row.event, describeMove(row), row.by, remarkOf(row)];
      });
      print(flags, { items }, () => table(['#', 'at', 'after', 'event', 'state', 'by', 'note'], rows));
    });
}
