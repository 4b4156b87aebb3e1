import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startEmulator } from '../../src/products/ironic/redfish/emulator/index.js';
import { startEngine } from '../rig/engine.js';
import { fleet, mapFewAtOnce } from '../support/azure/fleet.js';
import { KEY, startFront, succeeds, wholeFeed } from '../support/backup/site.js';
import { folderForTest, serviceForTest } from '../support/host/service.js';
import { SECRET, startEndpoints } from '../support/machines/endpoint.js';
import { eventually } from '../support/service.js';
import { range } from '../support/store/samples.js';
import { clusterOn, pidsIn, readParts, waitForFile } from '../support/yarn/cluster.js';

const NODES = 200;
const WAITING = 20;

test(`${NODES} nodes and a job move to Microsoft's engine and back, and all finish`, {
  timeout: 900_000,
}, async () => {
  const env = { STATEHOUSE_ENCRYPTION_KEY: KEY, STATEHOUSE_VERDICT_WAIT: '60s' };
  const [laptop, azure, home, emulator, endpoints] = await Promise.all([
    serviceForTest({ env }),
    // Nothing is killed here, and on a busy machine a short lease is lost, after which the engine crawls.
    startEngine({ env: { ...env, RIG_LEASE_SECONDS: '120' } }),
    serviceForTest({ env }),
    startEmulator(),
    startEndpoints(),
  ]);
  const front = await startFront(laptop.url);
  const cluster = clusterOn(front);
  onTestFinished(async () => {
    await cluster.stopWorkers();
    front.close();
    endpoints.close();
    await Promise.all([azure.stop(), emulator.close()]);
  });
  const nodes = fleet(emulator, () => front.target);
  async function moveTo({ url }: { url: string }) {
    const file = join(folderForTest(), 'site.jsonl.gz');
    await succeeds(front.target, 'export', '--move', file);
    await succeeds(url, 'restore', file);
    const restored = new Set((await wholeFeed(url)).map((row) => JSON.stringify(row)));
    expect((await wholeFeed(front.target)).filter((row) => !restored.has(JSON.stringify(row)))).toEqual([]);
    front.target = url;
    front.cutOff();
    await succeeds(url, 'resume', '--restored');
  }

  const subscriber = endpoints.add();
  await laptop.put('/api/subscriptions/active', {
    url: subscriber.url,
    secret: SECRET,
    machines: ['ironic-node'],
    states: ['active'],
  });
  const all = await mapFewAtOnce(10, range(NODES), (index) =>
    nodes.enrol(`node-${index}`, index < WAITING ? 'installer' : 'ramdisk'),
  );
  const [waiting, onAzure, atHome] = [
    all.slice(0, WAITING),
    all.slice(WAITING, WAITING + 5),
    all.slice(WAITING + 5),
  ];
  await mapFewAtOnce(10, waiting, nodes.deploy);
  await mapFewAtOnce(10, waiting, (node) => nodes.waitFor(node, 'wait call-back'));
  const at = (name: string) => join(cluster.root, name);
  const gated = (name: string, command: string) =>
    `echo $$ >>'${at(name)}'; ${waitForFile(at(`${name}-go`))}; ${command}`;
  writeFileSync(at('input'), 'b\na\nb\n');
  await cluster.startWorker({ cores: 4 });
  const app = await cluster.submitJob({
    input: at('input'),
    output: at('output'),
    mapper: gated('map', 'cat'),
    reducer: gated('reduce', 'uniq -c'),
    maps: 1,
    reduces: 1,
  });
  await pidsIn(at('map'), 1);

  await moveTo(azure);
  writeFileSync(at('map-go'), '');
  await mapFewAtOnce(5, waiting.slice(0, 5), nodes.install);
  await mapFewAtOnce(5, waiting.slice(0, 5), (node) => nodes.waitFor(node, 'active'));
  await pidsIn(at('reduce'), 1);
  await mapFewAtOnce(5, onAzure, nodes.deploy);

  await moveTo(home);
  writeFileSync(at('reduce-go'), '');
  await mapFewAtOnce(10, waiting.slice(5), nodes.install);
  await mapFewAtOnce(20, atHome, nodes.deploy);
  await mapFewAtOnce(20, all, (node) => nodes.waitFor(node, 'active'));
  expect(await cluster.ended(app)).toMatchObject({ finalStatus: 'SUCCEEDED' });
  expect(await cluster.job(app)).toMatchObject({ failedMapAttempts: 0, failedReduceAttempts: 0 });
  expect(readParts(at('output')).join().trim().split(/\s+/)).toEqual(['1', 'a', '2', 'b']);

  for (const [index, { bmc }] of all.entries())
    expect(bmc.boots.map(({ device }) => device)).toEqual(index < WAITING ? ['cdrom', 'disk'] : ['cdrom']);
  const feed = await wholeFeed(home.url);
  for (const [index, row] of feed.entries()) {
    const before = feed[index - 1];
    if (before?.machine === row.machine && before.id === row.id && before.to !== null)
      expect([row.version, row.from]).toEqual([before.version + 1, before.to]);
    else expect(row.version).toBe(1);
  }
  await eventually(() =>
    expect(new Set(subscriber.received().map(({ subject }) => subject)).size).toBe(NODES),
  );
});
