import { once } from 'node:events';
import { createServer, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { TableClient } from '@azure/data-tables';
import type { Azurite } from './azurite.js';

interface Faults {
  answersToLose: number;
  down: boolean;
  throttled?: { how: 'whole' | 'inside a transaction'; times: number };
  /** Awaited before a request is passed on, and before its answer is. */
  before?(url: string): unknown;
  after?(url: string): unknown;
}

/** The keys that one read covered. */
interface Scan {
  partition: string;
  from: string;
  /** Where its range ends, or where the next page would begin. */
  before: string;
}

const BUSY = JSON.stringify({
  'odata.error': { code: 'ServerBusy', message: { value: 'The server is busy.' } },
});

/** Stands before Azurite's tables. It can fail as Azure does, and counts what Azure would throttle. */
export async function startTablesProxy(azurite: Azurite) {
  const target = /TableEndpoint=http:\/\/([^/]+)/.exec(azurite.connectionString)![1]!;
  const faults: Faults = { answersToLose: 0, down: false };
  const scans: Scan[] = [];
  const proxy = createServer(async (incoming, outgoing) => {
    const { method, headers, url = '' } = incoming;
    const { throttled } = faults;
    if (faults.down) return void outgoing.writeHead(503).end();
    if (throttled?.times && (throttled.how === 'whole' || url.includes('$batch'))) {
      throttled.times--;
      return refuseAsBusy(outgoing, throttled.how);
    }
    await faults.before?.(url);
    const onward = request(`http://${target}${url}`, { method, headers }, async (answer) => {
      if (method === 'GET') scans.push(scanOf(url, answer.headers['x-ms-continuation-nextrowkey'] as string));
      await faults.after?.(url);
      if (method === 'GET' || faults.answersToLose === 0)
        return void answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers));
      faults.answersToLose--;
      answer.resume();
      outgoing.destroy();
    });
    incoming.pipe(onward);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');

  async function keysOf(table: string) {
    const client = TableClient.fromConnectionString(azurite.connectionString, table, {
      allowInsecureConnection: true,
    });
    const keys = [];
    for await (const row of client.listEntities({ queryOptions: { select: ['PartitionKey', 'RowKey'] } }))
      keys.push(row);
    return keys;
  }

  return {
    faults,
    keysOf,
    connectionString: azurite.connectionString.replace(
      target,
      `127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    ),
    /** Azure reads every row in a query's range of keys until its page is full, whatever the rest of its filter says. */
    async rowsScanned(
      table: string,
      work: () => Promise<unknown>,
      keys?: Awaited<ReturnType<typeof keysOf>>,
    ) {
      scans.length = 0;
      await work();
      const all = keys ?? (await keysOf(table));
      const covered = ({ partition, from, before }: Scan) =>
        all.filter(
          ({ partitionKey, rowKey }) => partitionKey === partition && rowKey! >= from && rowKey! < before,
        );
      return scans.reduce((sum, scan) => sum + covered(scan).length, 0);
    },
    close: () => void proxy.close().closeAllConnections(),
  };
}

function scanOf(url: string, nextKey: string | undefined): Scan {
  const { pathname, searchParams } = new URL(url, 'http://azurite');
  const [, partition, key] = /PartitionKey='(.*)',RowKey='(.*)'/.exec(decodeURIComponent(pathname)) ?? [];
  if (key !== undefined) return { partition: partition!, from: key, before: `${key} ` };
  const bound = (comparison: string) =>
    new RegExp(`${comparison} '(.*?)'`).exec(searchParams.get('$filter') ?? '')?.[1];
  const decoded = (token?: string | null) => (token ? Buffer.from(token, 'base64').toString() : undefined);
  return {
    partition: bound('PartitionKey eq') ?? '',
    from: decoded(searchParams.get('NextRowKey')) ?? bound('RowKey ge') ?? '',
    before: decoded(nextKey) ?? bound('RowKey lt') ?? '~',
  };
}

function refuseAsBusy(outgoing: ServerResponse, how: string): void {
  if (how === 'whole')
    return void outgoing
      .writeHead(503, { 'content-type': 'application/json', 'x-ms-error-code': 'ServerBusy' })
      .end(BUSY);
  const lines = [
    ...['--batchresponse_1', 'Content-Type: multipart/mixed; boundary=changesetresponse_1', ''],
    ...[
      '--changesetresponse_1',
      'Content-Type: application/http',
      '',
      'HTTP/1.1 503 Service Unavailable',
      '',
    ],
    ...[BUSY, '--changesetresponse_1--', '--batchresponse_1--'],
  ];
  outgoing
    .writeHead(202, { 'content-type': 'multipart/mixed; boundary=batchresponse_1' })
    .end(lines.join('\r\n'));
}
