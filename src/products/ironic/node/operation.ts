import type { BootMedia } from '../boot/stored-media.js';
import type {
  BootMode,
  BootRequest,
  HardwareGoal,
  Indicator,
  MediaDevice,
  PowerTarget,
} from '../redfish/index.js';

export const OPERATION_KINDS = [
  'verify',
  'inspect',
  'adopt',
  'deploy',
  'undeploy',
  'clean',
  'rescue',
  'unrescue',
  'service',
] as const;
export type OperationKind = (typeof OPERATION_KINDS)[number];

/** The operations that are made of steps which an agent offers. */
export type StepKind = Extract<OperationKind, 'deploy' | 'clean' | 'service'>;

/** A deploy, clean or service step, as Ironic and its agent write it. */
export interface NamedStep {
  readonly interface: string;
  readonly step: string;
  readonly args?: Readonly<Record<string, unknown>>;
  readonly priority?: number;
  readonly abortable?: boolean;
  readonly reboot_requested?: boolean;
}

/** The key that holds an ISO's URL. It is read when the ISO is attached, so a correction takes effect. */
export type Medium = 'boot_iso' | 'deploy_iso' | 'rescue_iso';

/** A change to BIOS, RAID or firmware. It is never interrupted. A step that updates several components has one for each. */
export interface BmcStepTask {
  readonly do: 'bmc_step';
  readonly step: NamedStep;
  /** It may hold sealed values. */
  readonly goal: HardwareGoal;
}

/** Asks the BMC whether it can do the steps among these, before any runs. */
export interface CheckStepsTask {
  readonly do: 'check_steps';
  readonly steps: readonly (Omit<BmcStepTask, 'do'> & { readonly followsErase: boolean })[];
  /** Another check follows, once the server is on. */
  readonly mayBeOff?: boolean;
  /** For a deploy, which itself makes the server owe an erase: whether it owed one before. */
  readonly owedErase?: boolean;
}

/** Work on the BMC. Each task reads before it writes, so it can start over at any point. */
export type BmcTask =
  | { readonly do: 'read_state' }
  | { readonly do: 'inspect' }
  | { readonly do: 'check_bmc'; readonly mode?: BootMode; readonly callsBack?: boolean }
  | {
      readonly do: 'power';
      /** A restart takes the place of off and on, for a server that must stay on. */
      readonly target: PowerTarget | 'restart' | 'soft restart';
      readonly timeout?: number;
      /** This boot starts an agent or an installer, which may then look the node up. */
      readonly callsBack?: boolean;
    }
  /** `built`: the operation's own media stands in for the ISO. */
  | { readonly do: 'insert_media'; readonly medium: Medium; readonly built?: boolean }
  | { readonly do: 'eject_media' }
  /** `url` is sealed. */
  | { readonly do: 'attach_image'; readonly device: MediaDevice; readonly url: string }
  | { readonly do: 'detach_image'; readonly device: MediaDevice }
  | CheckStepsTask
  | BmcStepTask
  | ({ readonly do: 'set_boot' } & BootRequest)
  | { readonly do: 'set_secure_boot'; readonly enabled: boolean }
  | { readonly do: 'set_indicator'; readonly state: Indicator }
  | { readonly do: 'inject_nmi' };

export interface AgentStepTask {
  readonly do: 'agent_step';
  readonly step: NamedStep;
  /** Set once the agent has the command: the number of heartbeats there had been at the last look. */
  readonly polledAt?: number;
}

export type AgentTask =
  /** With `refresh`, the plan stays and only the agent's version is read again. */
  | { readonly do: 'get_steps'; readonly refresh?: boolean }
  | AgentStepTask
  /** Sees whether the agent that was kept running still answers. */
  | { readonly do: 'probe_agent' }
  | { readonly do: 'install_bootloader' }
  | { readonly do: 'finalize_rescue' }
  | { readonly do: 'stop_agent' };

/** It carries what it needs of the session, which ends with the operation that failed. */
export interface CollectLogsTask {
  readonly do: 'collect_logs';
  readonly agent: Pick<AgentSession, 'url' | 'token' | 'certificate'>;
}

export type Task =
  | BmcTask
  | AgentTask
  | CollectLogsTask
  | { readonly do: 'build_media'; readonly medium: Medium }
  | { readonly do: 'await_agent' }
  | { readonly do: 'await_installer' }
  | { readonly do: 'await_inventory' }
  | { readonly do: 'keep_agent' }
  | { readonly do: 'hold' }
  | { readonly do: 'pause'; readonly seconds: number }
  | { readonly do: 'fake_step'; readonly step: NamedStep }
  /** `harmless`: the request was wrong, and nothing is the matter with the server. */
  | { readonly do: 'fail'; readonly error: string; readonly harmless?: boolean };

const BMC_TASKS: readonly BmcTask['do'][] = [
  'read_state',
  'inspect',
  'check_bmc',
  'power',
  'insert_media',
  'eject_media',
  'attach_image',
  'detach_image',
  'check_steps',
  'bmc_step',
  'set_boot',
  'set_secure_boot',
  'set_indicator',
  'inject_nmi',
];
const AGENT_TASKS: readonly AgentTask['do'][] = [
  'get_steps',
  'agent_step',
  'probe_agent',
  'install_bootloader',
  'finalize_rescue',
  'stop_agent',
];

export const isBmcTask = (task: Task): task is BmcTask => BMC_TASKS.some((name) => name === task.do);
export const isAgentTask = (task: Task): task is AgentTask => AGENT_TASKS.some((name) => name === task.do);

export const isWait = (task: Task): boolean =>
  task.do === 'await_agent' || task.do === 'await_installer' || task.do === 'await_inventory';

/** Whether the agent has to say where it can be called. */
export const callsAgent = ({ tasks }: Operation): boolean =>
  tasks.some((task) => isAgentTask(task) || task.do === 'keep_agent');

export const isInBmcStep = ({ inStep, tasks: [task] }: Operation): boolean =>
  inStep === true && task?.do === 'bmc_step';

/** What one provision verb set going. */
export interface Operation {
  readonly kind: OperationKind;
  /** Tells it from the node's earlier operations. */
  readonly id: number;
  readonly requestedBy: string;
  /** What is left to do. The first is in progress. */
  readonly tasks: readonly Task[];
  /** The steps that the request named. */
  readonly steps?: readonly NamedStep[];
  /** On fast track: how to boot an agent, should the one that is running be lost. */
  readonly freshAgent?: readonly Task[];
  /** On fast track: its agent stays running afterwards. */
  readonly keepsAgent?: boolean;
  /** It tells the current step's writes from those of the steps before. */
  readonly bmcStepsDone?: number;
  /** What the BMC last said of the current step. */
  readonly progress?: string;
  /** Cleaning that ends in `manageable`. */
  readonly endsManageable?: boolean;
  /** It has begun to change the server's power, so a failure leaves something to clear up. */
  readonly touched?: boolean;
  /** The system's path on the BMC at this address, which saves each later task from finding it. */
  readonly system?: { readonly address: string; readonly path: string };
  /** The ISO that was built for it. Its address and its token end with it. */
  readonly media?: BootMedia;
  /** A step that erases the disks has succeeded. */
  readonly erased?: boolean;
  /** Why cleaning does nothing. */
  readonly skipped?: string;
  /** Its place under the fleet limit, if there is one. `deferred`: even the queue was full. */
  readonly slot?: 'queued' | 'deferred' | 'held';
  /** The agent or the BMC may have been given the current step. */
  readonly inStep?: boolean;
  /** Who asked to cancel it, while a step that must not be interrupted is running. */
  readonly cancelledBy?: string;
  /** How often the agent's version has changed under it. */
  readonly mismatches?: number;
  /** Sealed. */
  readonly rescuePassword?: string;
}

/** Work on the BMC outside any operation, such as a reboot. Requests go first, in order. */
export interface BmcRequest {
  readonly id: number;
  /** What was asked, for errors and the history. */
  readonly name: string;
  readonly tasks: readonly (BmcTask | CollectLogsTask)[];
  /** It clears up after a failure, whose error it must not replace. */
  readonly tidying?: boolean;
}

/** One boot of an agent or an installer. */
export interface AgentSession {
  /** Sealed. It is the built media's, or else is set by the first lookup. */
  readonly token?: string;
  readonly tokenHash?: string;
  readonly url?: string;
  readonly certificate?: string;
  readonly version?: string;
  readonly beats: number;
  readonly lastBeatAt?: number;
  /** The installer has reported `end`. */
  readonly ended?: boolean;
  /** It has posted its inventory. */
  readonly hasInventory?: boolean;
  /** It outlasts its operation, for the next. */
  readonly isKept?: boolean;
  /** The agent's `hardware_manager_version`, which every step has to echo. */
  readonly managers?: unknown;
  /** How many steps it has finished, which is where the next one appears in its list of commands. */
  readonly stepsRun: number;
}
