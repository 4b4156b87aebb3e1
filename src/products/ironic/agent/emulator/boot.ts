import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { createCertificate } from '../../redfish/emulator/index.js';
import { Caller, type CallerOptions } from './caller.js';
import { type CommandRecord, type Server, startCommand } from './commands.js';

const commandBody = z.object({ name: z.string(), params: z.record(z.string(), z.unknown()) });

type Answer = readonly [status: number, body: object];

/** The agent from power-on to power-off: its command API on loopback, and its heartbeats. */
export class AgentBoot extends Caller {
  readonly #records: CommandRecord[] = [];
  #announcement: object = {};

  constructor(
    options: CallerOptions,
    private readonly server: Server,
    /** Told of each command that is accepted. The answer waits for it. */
    private readonly onCommand: (name: string, params: object) => unknown,
  ) {
    super(options);
  }

  /** Rejects at power-off. */
  async run(heartbeatMs: number): Promise<never> {
    const tls = await createCertificate();
    const listener = createServer(tls, (request, response) => {
      if (!this.server.reachable) return void request.socket.destroy();
      this.#answer(request).then(
        ([status, body]) =>
          response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
        (error: unknown) => response.writeHead(400).end(String(error)),
      );
    });
    try {
      await once(listener.listen(0, '127.0.0.1'), 'listening');
      const callback_url = `https://127.0.0.1:${(listener.address() as AddressInfo).port}`;
      this.#announcement = { callback_url, agent_verify_ca: tls.cert, agent_version: this.server.version };
      await this.inspect(this.server.inventory);
      await this.lookup();
      for (;;) {
        await this.heartbeat();
        await sleep(heartbeatMs, undefined, { signal: this.signal });
      }
    } finally {
      listener.close();
      listener.closeAllConnections();
    }
  }

  heartbeat(): Promise<number> {
    return this.beat(this.#announcement);
  }

  async #answer(request: IncomingMessage): Promise<Answer> {
    const { pathname, searchParams } = new URL(request.url ?? '/', 'https://agent');
    if (pathname !== '/v1/commands/') return [404, { type: 'NotFound', message: 'There is no such path' }];
    if (searchParams.get('agent_token') !== this.token)
      return [401, { type: 'Unauthorized', message: 'Bad token' }];
    if (request.method === 'GET') return [200, { commands: this.#records }];

    const { name, params } = commandBody.parse(await json(request));
    if (this.#records.at(-1)?.command_status === 'RUNNING')
      return [409, { type: 'AgentIsBusy', message: 'Another command is running' }];
    const { record, finished } = startCommand(this.server, name, params);
    this.#records.push(record);
    const waits = searchParams.get('wait') === 'true';
    const asStarted = { ...record };
    if (!waits) finished.then(() => this.heartbeat()).catch(() => {});
    await Promise.all([this.onCommand(name, params), waits && finished]);
    return [200, waits ? record : asStarted];
  }
}
