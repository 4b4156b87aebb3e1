import type { Command } from 'commander';
import { messageOf } from '../../base/errors.js';
import type { ChangeView } from '../../features/subscriptions/schemas.js';
import { complain, type JsonFlag, printable } from '../../kit/cli/output.js';
import { collect, connect, withExamples } from '../machines/flags.js';
import { describeMove, remarkOf } from '../machines/show.js';

type WatchFlags = JsonFlag & { state?: string[]; cursor: string; follow: boolean };

export function register(program: Command): void {
  const command = program
    .command('watch')
    .description('print changes as they happen; it misses none while the service is away')
    .argument('[machine]', 'default: all of them')
    .argument('[id]')
    .option('--state <state>', 'only changes that enter this state; may be repeated', collect)
    .option(
      '--cursor <cursor>',
      'where to start: now, oldest, or a cursor that an earlier watch printed',
      'now',
    )
    .option('--no-follow', 'stop at the end of what has happened so far')
    .option('--json', 'print a line of JSON for each change, with a cursor to resume from');
  withExamples(command, 'watch approval', 'watch --cursor oldest --no-follow --json').action(watch);
}

async function watch(machine: string | undefined, id: string | undefined, flags: WatchFlags): Promise<void> {
  const stop = new AbortController();
  process.once('SIGINT', () => stop.abort());
  process.stdout.once('error', () => stop.abort());
  const onInterruption = (error: unknown): void => complain(`${messageOf(error)} Trying again.`);
  const options = {
    machine,
    id,
    state: flags.state,
    signal: stop.signal,
    onInterruption,
    follow: flags.follow,
  };

  let { cursor } = flags;
  for await (const page of (await connect()).watch({ ...options, cursor })) {
    if (
      cursor === flags.cursor &&
      flags.follow &&
      !flags.json &&
      process.stderr.isTTY &&
      page.items.length === 0
    )
      console.error('Watching. Press Ctrl+C to stop.');
    for (const [index, change] of page.items.entries()) {
      // Only a page's end has a cursor, so resuming from an earlier line repeats changes rather than skips any.
      if (index === page.items.length - 1) cursor = page.cursor;
      console.log(flags.json ? JSON.stringify({ ...change, cursor }) : lineFor(change));
    }
    cursor = page.cursor;
  }
  if (!flags.json) console.error(`To go on from here, add: --cursor ${cursor}`);
}

function lineFor(change: ChangeView): string {
  const { at, machine, id, event, by } = change;
  return printable(
    [at, `${machine}/${id}`, event, describeMove(change), `by ${by}`, remarkOf(change)].join('  ').trimEnd(),
  );
}
