import { z } from 'zod';
import { done, type HookOutcome, working } from '../../../index.js';
import { AgentClient, type AgentCommand, AgentError, failureOf } from '../agent/client.js';
import { collectLogs } from '../agent/logs.js';
import { commandView } from '../agent/node-view.js';
import { portsOf } from '../api/records/ports.js';
import { isFake, option, textOf, wantedBootMode } from '../drivers/options.js';
import { isWriteImage } from '../node/agent-plans.js';
import { nameOf } from '../node/describe.js';
import type { WorkEvent } from '../node/event-names.js';
import type {
  AgentSession,
  AgentStepTask,
  AgentTask,
  CollectLogsTask,
  NamedStep,
  Operation,
} from '../node/operation.js';
import { offeredStep, type Report } from '../node/report.js';
import { siteOf } from '../site.js';
import { useBmc } from './bmc-tasks.js';
import { finished, opened, TaskError, type Work } from './context.js';
import { writeImageArguments } from './write-image.js';

interface AgentWork extends Work {
  readonly client: AgentClient;
  readonly session: AgentSession;
  readonly operation: Operation;
}

const BOOT_LOADER_LIMIT_MS = 10 * 60_000;
const SHUTDOWN_LIMIT_MS = 30_000;
const LOGS_LIMIT_MS = 30_000;
const PROBE_LIMIT_MS = 20_000;

function clientFor(
  { services, hook }: Work,
  { url, token, certificate }: CollectLogsTask['agent'],
  signal = hook.signal,
): AgentClient {
  if (!url || !token) throw new TaskError('No agent has called back');
  return new AgentClient({
    outbound: services.outbound,
    url,
    token: hook.openSecret(token),
    certificate,
    signal,
    beforeWrite: hook.assertCurrent,
  });
}

/** One short try, since a server that has failed is waiting to be powered off. */
export async function fetchLogs(work: Work, { agent }: CollectLogsTask): Promise<HookOutcome<WorkEvent>> {
  const signal = AbortSignal.any([work.hook.signal, AbortSignal.timeout(LOGS_LIMIT_MS)]);
  try {
    await collectLogs(work.services, work.hook.id, clientFor(work, agent, signal));
    return finished({ note: `they are at /v1/nodes/${work.hook.id}/agent_logs` });
  } catch (error) {
    if (signal.aborted) throw new TaskError('The agent did not answer within 30 s');
    throw error instanceof AgentError ? new TaskError(error.message) : error;
  }
}

export function doAgentTask({ services, hook }: Work, task: AgentTask): Promise<HookOutcome<WorkEvent>> {
  const { agent: session, operation } = hook.data;
  if (!session || !operation) throw new TaskError('No agent has called back');
  const client = clientFor({ services, hook }, session);
  const work = { services, hook, client, session, operation };
  switch (task.do) {
    case 'get_steps':
      return getSteps(work);
    case 'agent_step':
      // An error is masked only for the secrets that this call has opened, and the agent's may quote these.
      opened([task.step.args, hook.data.instance_info], hook.openSecret);
      return task.polledAt === undefined ? startStep(work, task) : pollStep(work, task);
    case 'probe_agent':
      return probeAgent(work);
    case 'install_bootloader':
      return installBootLoader(work);
    case 'finalize_rescue':
      return finalizeRescue(work);
    case 'stop_agent':
      return stopAgent(work);
  }
}

async function probeAgent(work: AgentWork): Promise<HookOutcome<WorkEvent>> {
  const signal = AbortSignal.any([work.hook.signal, AbortSignal.timeout(PROBE_LIMIT_MS)]);
  try {
    await clientFor(work, work.session, signal).commandsNamed(executeCommand(work.operation));
    return finished();
  } catch (error) {
    if (!(error instanceof AgentError) && !signal.aborted) throw error;
    return finished({ isAgentLost: true, note: 'it is not, so another is booted' });
  }
}

async function nodeAndPorts({ services, hook }: Work): Promise<object> {
  const node = commandView(hook.id, hook.data, siteOf(services).settings.erase, hook.openSecret);
  return { node, ports: await portsOf(services).listByNode(hook.id) };
}

type OfferedStep = z.output<typeof offeredStep>;
const stepsByManager = z.record(z.string(), z.array(offeredStep));

async function getSteps(work: AgentWork): Promise<HookOutcome<WorkEvent>> {
  const { kind } = work.operation;
  const result = await work.client.run(`${kind}.get_${kind}_steps`, await nodeAndPorts(work));
  const answer = z.record(z.string(), z.unknown()).safeParse(result).data;
  const steps = stepsByManager.safeParse(answer?.[`${kind}_steps`]).data;
  if (!steps) throw new AgentError(`The agent's list of ${kind} steps is malformed`);
  return finished({
    offered: reprioritised(work, Object.values(steps).flat()),
    managers: answer?.hardware_manager_version,
    // On fast track it has run the steps of earlier operations.
    stepsRun: work.session.isKept
      ? (await work.client.commandsNamed(executeCommand(work.operation))).length
      : undefined,
  });
}

function reprioritised({ services, hook, operation }: AgentWork, offered: OfferedStep[]): OfferedStep[] {
  if (operation.kind !== 'clean' || operation.steps) return offered;
  const wanted = [
    ...siteOf(services).settings.cleanPriorities,
    ...(option(hook.data, 'clean_step_priorities') ?? []),
  ];
  const priorities = new Map(wanted.map((step) => [nameOf(step), step.priority]));
  const unknown = wanted.find((step) => !offered.map(nameOf).includes(nameOf(step)));
  if (unknown)
    throw new TaskError(
      `The clean step priorities name ${nameOf(unknown)}, and the agent has only ${offered.map(nameOf).join(', ')}`,
    );
  return offered.map((step) => ({ ...step, priority: priorities.get(nameOf(step)) ?? step.priority }));
}

const executeCommand = ({ kind }: Operation): string => `${kind}.execute_${kind}_step`;

/** Steps run one at a time, so the current one is the first after those that have finished. */
async function findStep(
  { client, session, operation }: AgentWork,
  { step }: NamedStep,
): Promise<AgentCommand | undefined> {
  const naming = z.object({ [`${operation.kind}_step`]: z.object({ step: z.string() }) });
  const commands = await client.commandsNamed(executeCommand(operation));
  // An earlier step that reached the agent twice must not pass for this one.
  return commands.slice(session.stepsRun).find(({ command_result }) => {
    const [named] = Object.values(naming.safeParse(command_result).data ?? {});
    return (named?.step ?? step) === step;
  });
}

/** Looks first: after a crash the agent may have the step already, and must not write a disk twice. */
async function startStep(work: AgentWork, { step }: AgentStepTask): Promise<HookOutcome<WorkEvent>> {
  const { client, hook, session, operation } = work;
  const found = await findStep(work, step);
  if (found) return judgeStep(work, step, found);
  const args = {
    ...opened(step.args ?? {}, hook.openSecret),
    ...(isWriteImage(step) && writeImageArguments(hook)),
  };
  const started = await client.start(executeCommand(operation), {
    step: { ...step, args },
    ...(await nodeAndPorts(work)),
    [`${operation.kind}_version`]: session.managers,
  });
  return judgeStep(work, step, started);
}

async function pollStep(work: AgentWork, { step }: AgentStepTask): Promise<HookOutcome<WorkEvent>> {
  try {
    const found = await findStep(work, step);
    if (!found) throw new AgentError('The agent has no record of the step, so it must have restarted');
    return judgeStep(work, step, found);
  } catch (error) {
    // A lapse of the network must not fail hours of erasing. The next heartbeat prompts another look.
    if (!(error instanceof AgentError) || !error.transient) throw error;
    if (work.hook.memo === undefined) return working('2s', { memo: 'second look' });
    return done('step_running', { beats: work.session.beats, note: error.message });
  }
}

function judgeStep(
  { session, operation }: AgentWork,
  step: NamedStep,
  command: AgentCommand,
): HookOutcome<WorkEvent> {
  const status = command.command_status;
  if (status === 'RUNNING') return done('step_running', { beats: session.beats });
  if (status === 'SUCCEEDED') return finished({ raidConfig: raidConfigOf(operation, step, command) });
  if (status.endsWith('VERSION_MISMATCH')) return done('agent_changed');
  throw failureOf(command);
}

const builtArrays = z.object({ logical_disks: z.array(z.record(z.string(), z.unknown())).min(1).max(64) });

/** The arrays that one of the agent's RAID steps has left. */
function raidConfigOf(
  { kind }: Operation,
  step: NamedStep,
  { command_result }: AgentCommand,
): Report['raidConfig'] {
  if (nameOf(step) === 'raid.delete_configuration') return {};
  if (!/^raid\.(create|apply)_configuration$/.test(nameOf(step))) return undefined;
  const built = builtArrays.safeParse(Object(command_result)[`${kind}_result`]).data;
  if (!built) throw new AgentError('The agent reports no array that it has built');
  return built;
}

const partitionsResult = z
  .object({ 'root uuid': z.string(), 'efi system partition uuid': z.string().nullish() })
  .partial();

async function installBootLoader({ client, hook }: AgentWork): Promise<HookOutcome<WorkEvent>> {
  const name = 'image.install_bootloader';
  let [command] = await client.commandsNamed(name);
  if (!command) {
    const partitions = partitionsResult.safeParse(await client.run('standby.get_partition_uuids', {})).data;
    command = await client.start(name, {
      // Within a software array, the agent cannot find the image's root by itself.
      root_uuid: textOf(hook.data.instance_info.image_rootfs_uuid) ?? partitions?.['root uuid'] ?? null,
      efi_system_part_uuid: partitions?.['efi system partition uuid'] ?? null,
      target_boot_mode: wantedBootMode(hook.data) ?? hook.data.boot_mode ?? 'uefi',
    });
  }
  if (command.command_status === 'SUCCEEDED') return finished();
  if (command.command_status !== 'RUNNING') throw failureOf(command);
  const later = lookAgain(hook.memo, BOOT_LOADER_LIMIT_MS);
  if (!later) throw new AgentError('The agent did not finish within 10 minutes');
  return later;
}

async function finalizeRescue({ client, hook, operation }: AgentWork): Promise<HookOutcome<WorkEvent>> {
  const rescue_password = opened(operation.rescuePassword ?? '', hook.openSecret);
  await client.run('rescue.finalize_rescue', { rescue_password, hashed: false });
  return finished();
}

/** Lets the agent flush its disks and power off. The next task forces the power off if it has not. */
async function stopAgent(work: AgentWork): Promise<HookOutcome<WorkEvent>> {
  const { client, hook } = work;
  if (hook.data.disable_power_off) {
    await client.run('standby.sync', {});
    return finished({ note: 'it has only flushed its disks, since the server must stay on' });
  }
  if (!isFake(hook.data) && (await useBmc(work, (bmc) => bmc.readState())).power === 'off') return finished();
  if (hook.memo === undefined) {
    // The agent may be gone before it has answered.
    await client.start('standby.power_off', {}).catch((error: unknown) => {
      if (!(error instanceof AgentError)) throw error;
    });
  }
  if (isFake(hook.data)) return finished();
  return lookAgain(hook.memo, SHUTDOWN_LIMIT_MS) ?? finished({ note: 'it was still running after 30 s' });
}

/** Polls often at first and then less. Undefined once the time is up. */
function lookAgain(memo: unknown, limitMs: number): HookOutcome<WorkEvent> | undefined {
  const since = typeof memo === 'number' ? memo : Date.now();
  const waited = Date.now() - since;
  return waited < limitMs ? working(Math.min(Math.max(waited / 2, 200), 5000), { memo: since }) : undefined;
}
