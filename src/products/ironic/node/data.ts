import { z } from 'zod';
import type { Step } from '../../../index.js';
import { INTERFACE_KINDS, type Interfaces, interfaceOf, resolveInterfaces } from '../drivers/catalogue.js';
import {
  type BootDevice,
  HEALTH_STATES,
  type Indicator,
  type MediaDevice,
  type ServerIdentity,
} from '../redfish/index.js';
import type { TableEvent } from './event-names.js';
import type { AgentSession, BmcRequest, Medium, Operation, OperationKind } from './operation.js';
import type { NodeState } from './states.js';

export const NODE_MACHINE = 'ironic-node';

const text = z.string().nullable().default(null);
const flag = z.boolean().default(false);
const document = z.record(z.string(), z.unknown()).default(() => ({}));
const names = z.array(z.string()).default(() => []);

const biosSetting = z.object({
  name: z.string(),
  value: z.string().nullable(),
  created_at: z.string(),
  updated_at: text,
});
export type BiosSetting = z.output<typeof biosSetting>;

/** Ironic's fields, under its names and with its values. Times are ISO 8601. */
const nodeFields = z.object({
  name: text,
  description: text,
  driver: z.string(),
  driver_info: document,
  instance_info: document,
  instance_uuid: text,
  allocation_uuid: text,
  chassis_uuid: text,
  properties: document,
  extra: document,
  network_data: document,
  traits: names,
  vifs: names,
  owner: text,
  lessee: text,
  parent_node: text,
  instance_name: text,
  disable_power_off: flag,
  health: z.enum(HEALTH_STATES).nullable().default(null),
  shard: text,
  conductor_group: z.string().default(''),
  resource_class: text,
  automated_clean: z.boolean().nullable().default(null),
  protected: flag,
  protected_reason: text,
  retired: flag,
  retired_reason: text,
  maintenance: flag,
  maintenance_reason: text,
  fault: text,
  last_error: text,
  power_state: z.enum(['power on', 'power off']).nullable().default(null),
  boot_mode: z.enum(['uefi', 'bios']).nullable().default(null),
  secure_boot: z.boolean().nullable().default(null),
  console_enabled: flag,
  raid_config: document,
  target_raid_config: document,
  bios_settings: z.array(biosSetting).default(() => []),
  inspection_started_at: text,
  inspection_finished_at: text,
});
type StoredFields = z.output<typeof nodeFields> & Interfaces;
type LaterField = 'parent_node' | 'instance_name' | 'disable_power_off' | 'health' | 'firmware_interface';
/** A node of 0.1.0 lacks the later fields. */
export type NodeFields = Omit<StoredFields, LaterField> & Partial<Pick<StoredFields, LaterField>>;

export function withLaterFields<Node extends NodeFields>(node: Node): Node & StoredFields {
  const { parent_node = null, instance_name = null, disable_power_off = false, health = null } = node;
  return {
    ...node,
    parent_node,
    instance_name,
    disable_power_off,
    health,
    firmware_interface: interfaceOf(node, 'firmware'),
  };
}

/** As Ironic shows it, but for `flashedFrom`: a digest of the URL that gave it its version. */
export interface FirmwareComponent {
  readonly component: string;
  readonly initial_version: string;
  readonly current_version: string;
  readonly last_version_flashed: string | null;
  readonly created_at: string;
  readonly updated_at: string | null;
  readonly flashedFrom?: string;
}

/** What the machine keeps for itself. None of it can be given at creation. A node of 0.1.0 lacks what is optional. */
interface Workings {
  operation: Operation | null;
  requests: readonly BmcRequest[];
  /** The latest requests that did not succeed, for callers who wait on them. */
  failedRequests: readonly { readonly id: number; readonly error: string }[];
  /** The highest id given to an operation or a request. */
  lastId: number;
  lastOperation: { readonly kind: OperationKind; readonly result: 'done' | 'failed' | 'cancelled' } | null;
  /** Set from when an agent or installer is booted until its operation ends, or on fast track until the power goes. */
  agent: AgentSession | null;
  /** The token of an installer that has had its last word, so that a repeat of that word is no error. */
  spentTokenHash: string | null;
  /** What may be in the CD slot. */
  medium: Medium | null;
  /** The devices to which an operator has attached an image. */
  dataImages?: readonly MediaDevice[];
  firmware?: readonly FirmwareComponent[];
  /** The boot device to put back before each power-on, since some BMCs keep one for a single boot. */
  bootDevice: { readonly device: BootDevice; readonly persistent: boolean } | null;
  indicator: Indicator | null;
  cleaning: {
    readonly result: 'done' | 'skipped' | 'failed';
    readonly at: string;
    readonly reason?: string;
  } | null;
  /** An erase failed, and none has succeeded since. */
  eraseOwed: boolean;
  /** The server was deployed, adopted or imported as running, and not erased since. See `holdsTenantData`. */
  holdsData?: boolean;
  /** The debts of the server's earlier nodes that `holdsData` has taken over. */
  takenDebts?: readonly string[];
  /** Who the server was when its BMC last showed it. */
  server?: ServerIdentity | null;
  /** The work for which the server was last checked. */
  checked?: string | null;
  /** An operator has set the maintenance, whatever `fault` says. */
  byOperator?: boolean;
  /** Which share of each power sync reads this node. */
  syncShare: number;
  syncFailures: number;
}

export interface NodeData extends NodeFields, Workings {
  format: 1;
}

export type NodeStep<Payload = unknown> = Step<NodeData, Payload, NodeState, TableEvent>;

export const AT_REST: Workings = {
  operation: null,
  requests: [],
  failedRequests: [],
  lastId: 0,
  lastOperation: null,
  agent: null,
  spentTokenHash: null,
  medium: null,
  dataImages: [],
  firmware: [],
  bootDevice: null,
  indicator: null,
  cleaning: null,
  eraseOwed: false,
  holdsData: false,
  takenDebts: [],
  server: null,
  checked: null,
  byOperator: false,
  syncShare: 0,
  syncFailures: 0,
};

const givenInterfaces = Object.fromEntries(
  INTERFACE_KINDS.map((kind) => [`${kind}_interface`, z.string().nullish()]),
) as Record<keyof Interfaces, z.ZodOptional<z.ZodNullable<z.ZodString>>>;

/** A new node's data. Only `driver` is required. */
export const nodeData = nodeFields.extend(givenInterfaces).transform((fields, context): NodeData => {
  const resolved = resolveInterfaces(fields.driver, fields);
  if ('interfaces' in resolved) return { format: 1, ...fields, ...resolved.interfaces, ...AT_REST };
  context.addIssue(resolved.fault);
  return z.NEVER;
});
export type NewNode = z.input<typeof nodeData>;

/** Rises even if the clock goes back, and does not start again when a deleted node's UUID is reused. */
export function takeId(step: NodeStep): number {
  const lastId = Math.max(step.now, step.data.lastId + 1);
  step.update({ lastId });
  return lastId;
}
