import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../../test/support/free-port.js';
import { temporaryFolder } from '../../test/support/host/process.js';
import { eventually } from '../../test/support/service.js';
import { jsonCaller } from '../support/json-caller.js';
import { type EventPeer, startPeer } from '../support/peer-process.js';

export async function startFloor(): Promise<EventPeer> {
  const [data, port] = [temporaryFolder(), await freePort()];
  const server = join(import.meta.dirname, 'server.ts');
  const stop = startPeer(process.execPath, ['--import', 'tsx', server, join(data, 'floor.db'), String(port)]);
  const { call, close } = jsonCaller(`http://127.0.0.1:${port}`);
  const flip = (id: string): Promise<unknown> => call('POST', `/${id}`, { event: 'flip' });
  await eventually(() => flip('first'));
  return {
    create: flip,
    flip,
    async stop(): Promise<void> {
      await close();
      await stop();
      rmSync(data, { recursive: true });
    },
  };
}
