import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import { createOutbound } from '../../../src/net/index.js';
import {
  type EmulatedBmcOptions,
  type EmulatorOptions,
  startEmulator,
} from '../../../src/products/ironic/redfish/emulator/index.js';
import {
  type Bmc,
  BmcError,
  type BmcOptions,
  type StepResult,
  withBmc,
} from '../../../src/products/ironic/redfish/index.js';

export const ISO = 'http://images.example/os.iso';
export const outbound = createOutbound({ localUse: true, allowList: undefined });

export type Step = (bmc: Bmc, memo: unknown) => Promise<StepResult>;

export const deploySteps = (image = ISO): Step[] => [
  powerOff,
  (bmc, memo) => bmc.ensureMediaInserted(image, memo),
  (bmc, memo) => bmc.ensureBoot({ device: 'cdrom', mode: 'uefi' }, memo),
  powerOn,
];

/** Drives steps as a hook does: a new client for each call, and a clock that jumps instead of waiting. */
export function driver(driverInfo: Record<string, unknown>) {
  let now = Date.parse('2030-01-01T00:00:00Z');
  const waits: number[] = [];
  const transients: BmcError[] = [];

  const call = <T>(use: (bmc: Bmc) => Promise<T>, options: Partial<BmcOptions> = {}) =>
    withBmc({ outbound, driverInfo, now: () => now, ...options }, use);

  function wait(ms: number) {
    waits.push(ms);
    now += ms;
  }

  async function run(step: Step, options: Partial<BmcOptions> = {}, start?: unknown) {
    let memo = start;
    for (let calls = 0; calls < 300; calls++) {
      try {
        const result = await call((bmc) => step(bmc, memo), options);
        if (result.done) return result;
        memo = JSON.parse(JSON.stringify(result.memo));
        wait(result.afterMs);
      } catch (error) {
        if (!(error instanceof BmcError && error.transient) || transients.push(error) > 5) throw error;
        wait(error.retryAfterMs ?? 1000);
      }
    }
    throw new Error('the step never ended');
  }

  async function deploy(image = ISO) {
    for (const step of deploySteps(image)) await run(step);
  }

  return { call, run, deploy, wait, waits, transients, driverInfo };
}

/** An emulated server, closed when the test ends, and a driver for it. */
export async function bench(
  options: EmulatedBmcOptions = {},
  driverInfo: Record<string, unknown> = {},
  listener: EmulatorOptions = {},
) {
  const emulator = await startEmulator(listener);
  onTestFinished(() => emulator.close());
  const server = emulator.add(options);
  const sent = (kind: string) => server.requests.filter((request) => request.kind === kind);
  const statuses = (kind: string) => sent(kind).map(({ status }) => status);
  return { emulator, server, sent, statuses, ...driver({ ...server.driverInfo, ...driverInfo }) };
}

export const BOOTED_ONCE = [{ device: 'cdrom', image: ISO, mode: 'uefi' }];

/** A listener that answers everything with a 308 to the same path at `origin`. */
export async function redirector(origin: string, tls?: ServerOptions) {
  const redirect: RequestListener = ({ url }, response) =>
    response.writeHead(308, { location: origin + url }).end();
  const server = tls ? createTlsServer(tls, redirect) : createServer(redirect);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export const powerOn: Step = (bmc, memo) => bmc.ensurePower('on', memo);
export const powerOff: Step = (bmc, memo) => bmc.ensurePower('off', memo);
export const insert: Step = (bmc, memo) => bmc.ensureMediaInserted(ISO, memo);
export const eject: Step = (bmc, memo) => bmc.ensureMediaEjected(memo);
export const total = (waits: number[]) => waits.reduce((sum, ms) => sum + ms, 0);
