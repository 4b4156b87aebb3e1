import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import type { Client } from '../../client/client.js';
import type { SubscriptionView } from '../../features/subscriptions/schemas.js';
import { CliError, type JsonFlag, print, table, withJsonFlag } from '../../kit/cli/output.js';
import { collect, connect, withExamples } from '../machines/flags.js';

interface SetFlags extends JsonFlag {
  readonly machine?: string[];
  readonly state?: string[];
  readonly header?: string[];
  readonly cursor?: string;
  readonly secret?: string;
}

const CHANGES: Record<
  string,
  [description: string, change: (client: Client, id: string) => Promise<SubscriptionView>]
> = {
  pause: ['stop deliveries; changes wait until it is resumed', (client, id) => client.pauseSubscription(id)],
  resume: [
    'deliver again, or retry a failing subscription now',
    (client, id) => client.resumeSubscription(id),
  ],
};

export function register(program: Command): void {
  const group = program
    .command('subscriptions')
    .description('have changes posted to your own endpoints, as CloudEvents');

  withJsonFlag(group.command('list', { isDefault: true }))
    .description('show each subscription and how its deliveries go')
    .action(async (flags: JsonFlag) => {
      const items = await (await connect()).subscriptions();
      print(flags, { items }, () => (items.length === 0 ? 'No subscriptions.' : tableOf(items)));
    });

  const command = withJsonFlag(group.command('set'))
    .description('make a subscription, or replace the settings of one and keep its place')
    .argument('<id>', 'a name of your choice')
    .argument('<url>')
    .option('--machine <machine>', 'only this machine; may be repeated', collect)
    .option('--state <state>', 'only changes that enter this state; may be repeated', collect)
    .option('--header <name: value>', 'sent with each delivery; may be repeated', collect)
    .option(
      '--secret <secret>',
      'signs each delivery (default: the one it has, or else a new one, printed once)',
    )
    .option('--cursor <cursor>', 'where to start: now, oldest, or a cursor of the feed');
  withExamples(
    command,
    'subscriptions set audit https://example.com/changes --machine approval --state approved',
  ).action(set);

  for (const [name, [description, change]] of Object.entries(CHANGES)) {
    withJsonFlag(group.command(name))
      .description(description)
      .argument('<id>')
      .action(async (id: string, flags: JsonFlag) => {
        const subscription = await change(await connect(), id);
        print(flags, subscription, () => tableOf([subscription]));
      });
  }

  withJsonFlag(group.command('delete'))
    .description('end a subscription')
    .argument('<id>')
    .action(async (id: string, flags: JsonFlag) => {
      const subscription = await (await connect()).unsubscribe(id);
      print(flags, subscription, () => `Deleted the subscription ${subscription.id}.`);
    });
}

async function set(id: string, url: string, flags: SetFlags): Promise<void> {
  const { newSigningSecret } = await import('../../net/webhook-endpoint.js');
  const client = await connect();
  const headers = Object.fromEntries((flags.header ?? []).map(headerOf));
  const given =
    flags.secret ?? (await client.subscriptions()).find((other) => other.id === id.trim())?.secret;
  const secret = given ?? newSigningSecret();
  const { machine: machines, state: states, cursor } = flags;
  const subscription = await client.subscribe(id, {
    url,
    secret,
    headers,
    machines: machines?.flatMap((list) => list.split(',')),
    states,
    cursor,
  });
  if (given !== undefined) return print(flags, subscription, () => tableOf([subscription]));
  print(
    flags,
    { ...subscription, secret },
    () => `${tableOf([subscription])}\nIts signing secret, which will not be shown again: ${secret}`,
  );
}

function headerOf(text: string): [string, string] {
  const [, name, value] = /^([^:=]+)[:=](.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined)
    throw new CliError('Give --header as "Name: value".', EXIT.invalid);
  return [name, value];
}

function tableOf(subscriptions: readonly SubscriptionView[]): string {
  const rows = subscriptions.map(({ id, url, machines, states, status }) => [
    id,
    status.state,
    status.delivered,
    machines?.join(', ') ?? 'all',
    states?.join(', ') ?? 'all',
    url,
    status.lastError,
  ]);
  return table(['id', 'status', 'delivered', 'machines', 'states', 'url', 'last error'], rows);
}
