import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { gzipSync } from 'node:zlib';
import { z } from 'zod';
import type { StepKind } from '../../node/operation.js';
import { StepError } from './disk.js';

export interface EmulatedStep {
  readonly kind: StepKind;
  /** Default `deploy`. */
  readonly interface?: string;
  readonly step: string;
  /** Default 0: it runs only when asked for. */
  readonly priority?: number;
  readonly abortable?: boolean;
  readonly reboot_requested?: boolean;
  /** Gives the step's result. Throwing fails the step. */
  run?(args: Record<string, unknown>): unknown;
}

export interface CommandRecord {
  readonly id: string;
  readonly command_name: string;
  command_status: 'RUNNING' | 'SUCCEEDED' | 'FAILED' | 'CLEAN_VERSION_MISMATCH';
  command_result: unknown;
  command_error: unknown;
}

/** What the commands act on. */
export interface Server {
  readonly steps: readonly EmulatedStep[];
  readonly version: string;
  readonly reachable: boolean;
  readonly inventory: object;
  runStep(step: EmulatedStep, args: Record<string, unknown>): Promise<unknown>;
  setRescuePassword(password: string): void;
  shutDown(): void;
}

type Params = Record<string, unknown>;

const stepParams = z.object({
  step: z.object({ step: z.string(), args: z.record(z.string(), z.unknown()).default({}) }),
  node: z.object({ uuid: z.string() }),
  ports: z.array(z.unknown()),
});

/** Starts a command. `finished` resolves when its record has the outcome. */
export function startCommand(
  server: Server,
  name: string,
  params: Params,
): { record: CommandRecord; finished: Promise<void> } {
  const record: CommandRecord = {
    id: randomUUID(),
    command_name: name.replace(/^\w+\./, ''),
    command_status: 'RUNNING',
    command_result: null,
    command_error: null,
  };
  const finished = carryOut(server, name, params).then(
    (result) => void Object.assign(record, { command_status: 'SUCCEEDED', command_result: result ?? null }),
    (error: Error) => {
      const type = error instanceof StepError ? error.type : 'CommandExecutionError';
      record.command_status = type === 'VersionMismatch' ? 'CLEAN_VERSION_MISMATCH' : 'FAILED';
      record.command_error = { type, code: 500, message: 'The command failed', details: error.message };
    },
  );
  return { record, finished };
}

async function carryOut(server: Server, name: string, params: Params): Promise<unknown> {
  const [, kind, verb] = /^(deploy|clean|service)\.(get|execute)_\1_steps?$/.exec(name) ?? [];
  if (kind) return verb === 'get' ? listSteps(server, kind) : executeStep(server, kind, params);
  switch (name) {
    case 'standby.get_partition_uuids':
      return { 'root uuid': '0x0001', 'efi system partition uuid': null };
    case 'standby.sync':
      return undefined;
    // A file has no firmware to register a boot loader with.
    case 'image.install_bootloader':
      return undefined;
    case 'rescue.finalize_rescue':
      return server.setRescuePassword(z.string().parse(params.rescue_password));
    case 'log.collect_system_logs':
      // An archive with no file in it.
      return { system_logs: gzipSync(Buffer.alloc(1024)).toString('base64') };
    case 'standby.power_off':
      return server.shutDown();
    default:
      throw new StepError('InvalidCommandError', `There is no command ${name}.`);
  }
}

const versionsOf = ({ version }: Server): object => ({ emulated_hardware_manager: version });

function listSteps(server: Server, kind: string): object {
  const steps = server.steps
    .filter((step) => step.kind === kind)
    .map(({ kind: _, run: __, ...step }) => ({ interface: 'deploy', priority: 0, ...step }));
  return {
    [`${kind}_steps`]: { EmulatedHardwareManager: steps },
    hardware_manager_version: versionsOf(server),
  };
}

async function executeStep(server: Server, kind: string, params: Params): Promise<object> {
  const asked = stepParams.parse(params).step;
  if (!isDeepStrictEqual(params[`${kind}_version`], versionsOf(server)))
    throw new StepError('VersionMismatch', `The agent is now version ${server.version}.`);
  const step = server.steps.find((each) => each.kind === kind && each.step === asked.step);
  if (!step) throw new StepError('InvalidCommandError', `There is no ${kind} step ${asked.step}.`);
  const result = await server.runStep(step, asked.args);
  return { [`${kind}_result`]: result ?? null, [`${kind}_step`]: { step: asked.step } };
}
