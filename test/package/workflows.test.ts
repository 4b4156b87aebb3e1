import { spawn } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { buildRig } from '../rig/build.js';
import { startEngine as startRig } from '../rig/engine.js';
import { startEngine as startEmbedded } from '../support/embedded-engine.js';
import type { EngineOptions } from '../support/engine.js';
import { cleanEnvironment, watch } from '../support/host/process.js';
import { useInstalledPackage } from '../support/installed-package.js';
import { all } from '../support/machines/samples.js';
import { eventually } from '../support/service.js';

// The two workflow examples, as the package ships them, with the service killed while their calls are open.

const folder = useInstalledPackage();
const installed = (path: string) => join(folder, 'node_modules/statehouse', path);
beforeAll(buildRig);

const ENGINES = {
  embedded: (options: EngineOptions) =>
    startEmbedded({ ...options, command: [installed('dist/src/cli/main.js'), 'serve'] }),
  "Microsoft's": (options: EngineOptions) =>
    startRig({ ...options, entry: installed('dist/functions/index.js') }),
};

describe.each(Object.entries(ENGINES))('on the %s engine', (_, startEngine) => {
  async function startExample(name: string, file: string, standIn: string, variable: string) {
    cpSync(installed(`examples/${name}`), folder, { recursive: true });
    const outside = watch(
      spawn(process.execPath, [join(folder, standIn)], { env: cleanEnvironment({ [variable]: '0' }) }),
    );
    onTestFinished(() => void outside.child.kill('SIGKILL'));
    const port = await eventually(() => /:(\d+)\n/.exec(outside.output())![1]);
    const engine = await startEngine({ machines: join(folder, file), env: { [variable]: port } });
    onTestFinished(engine.stop);
    return {
      machine: createClient({ url: engine.url }).machine(name),
      said: (start: string) =>
        outside
          .output()
          .split('\n')
          .filter((line) => line.startsWith(start))
          .sort(),
      async killAndRestart() {
        await engine.kill();
        await engine.restart();
      },
    };
  }

  test('an order is charged once, refunded, tried three times, and reminded until it is due', async () => {
    const { machine, said, killAndRestart } = await startExample(
      'order',
      'order.yaml',
      'shop.mjs',
      'SHOP_PORT',
    );
    const order = (id: string, data: object) =>
      machine.create({ id, data: { amount: 19.99, card: '4242', dueDate: '2999-01-01', ...data } });
    await order('idle', {});
    await order('large', { amount: 5000 });
    await order('broke', { card: 'empty' });
    await order('book', {});
    for (const id of ['large', 'broke', 'book']) await machine.send(id, 'pay');
    await eventually(() => expect(said('Charged')).toHaveLength(1));
    await machine.send('book', 'cancel');
    await killAndRestart();

    expect((await machine.waitFor('book', 'cancelled')).data).toMatchObject({
      paymentId: 'ch_1',
      card: '******',
    });
    expect((await machine.waitFor('broke', 'unpaid')).data).toMatchObject({ tries: 3 });
    expect((await machine.get('large')).state).toBe('review');
    await machine.send('large', 'cancel');
    await machine.waitFor('large', 'cancelled');
    expect([said('Charged'), said('Refunded'), said('Declined').length]).toEqual([
      ['Charged 1999 cents as ch_1'],
      ['Refunded ch_1'],
      3,
    ]);

    await eventually(() => expect(said('Reminded')).toContain('Reminded of idle'));
    await machine.send('idle', 'extend', { data: { dueDate: new Date(Date.now() + 1000).toISOString() } });
    await machine.waitFor('idle', 'expired');
    expect(await all(machine.list({ problem: true }))).toEqual([]);
  });

  test('a tenant gets all three parts, or has every finished one undone', async () => {
    const { machine, said, killAndRestart } = await startExample(
      'onboarding',
      'onboarding.ts',
      'cloud.mjs',
      'CLOUD_PORT',
    );
    await machine.create({ id: 'acme', data: { domain: 'acme.example' } });
    await eventually(() => expect(said('Created')).toHaveLength(3));
    await killAndRestart();

    await machine.create({ id: 'late', data: { domain: 'taken.example' } });
    await machine.waitFor('acme', 'stored');
    expect((await machine.waitFor('acme', 'signing')).state).toBe('provisioning');
    await machine.send('acme', 'sign', { data: { signer: 'kim' } });
    expect((await machine.waitFor('acme', 'live')).data).toMatchObject({
      databaseId: 'databases-acme.example',
      signer: 'kim',
    });
    await machine.waitFor('late', 'abandoned');
    expect(said('Created')).toHaveLength(5);
    expect(said('Deleted')).toEqual(['Deleted contracts-taken.example', 'Deleted databases-taken.example']);
  });
});
