import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import type { Chore, ChoreReport } from '../../features/maintenance/schemas.js';
import {
  CliError,
  count,
  type JsonFlag,
  print,
  progress,
  table,
  withJsonFlag,
} from '../../kit/cli/output.js';

export function register(program: Command): void {
  withJsonFlag(program.command('reindex'))
    .description('rebuild the index and the unique values from the entities')
    .action((flags: JsonFlag) =>
      runToEnd('reindex', flags, (changed) => `Indexed ${count(changed, 'instance')}.`),
    );

  withJsonFlag(program.command('rotate-key'))
    .description(
      "seal every stored secret again, with the first key of the service's STATEHOUSE_ENCRYPTION_KEY",
    )
    .action((flags: JsonFlag) =>
      runToEnd('reseal', flags, (changed) =>
        changed === 0
          ? 'Every secret that could be read has the first key.'
          : `Sealed the secrets of ${count(changed, 'item')} again. Repeat this until it finds none, then drop the old key.`,
      ),
    );
}

async function runToEnd(chore: Chore, flags: JsonFlag, summary: (changed: number) => string): Promise<void> {
  const { connectionFromEnv } = await import('../../client/connection.js');
  const { choreReportSchema } = await import('../../features/maintenance/schemas.js');
  const connection = connectionFromEnv();
  const total: ChoreReport = { examined: 0, changed: 0, failures: [], cursor: null };
  const shown = progress('Examined');
  do {
    const answer = await connection.request('POST', `/api/maintenance/${chore}`, {
      body: { cursor: total.cursor },
      retries: 3,
    });
    const page = choreReportSchema.parse(answer);
    total.examined += page.examined;
    total.changed += page.changed;
    total.failures.push(...page.failures);
    total.cursor = page.cursor;
    shown.update(total.examined);
  } while (total.cursor !== null);
  shown.finish();

  const { examined, changed, failures } = total;
  print(flags, { examined, changed, failures }, () =>
    failures.length === 0
      ? summary(changed)
      : table(
          ['place', 'failure'],
          failures.map(({ place, detail }) => [place, detail]),
        ),
  );
  if (failures.length > 0)
    throw new CliError(`${count(failures.length, 'item')} of ${examined} failed.`, EXIT.partial);
}
