import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { resolveInterfaces } from '../../drivers/catalogue.js';
import { type NodeData, type NodeStep, withLaterFields } from '../../node/data.js';
import { isDeployedState } from '../../node/erasing.js';
import { setMaintenance } from '../../node/maintenance.js';
import { applyBrake, restartWork } from '../../node/proceed.js';
import { bmcPlaceOf } from '../../servers/identity.js';
import { applyPatch, fieldOf, type Patch, patchSchema } from '../json-patch.js';
import { restoreMasked } from '../sealing.js';
import { describeFaults } from '../values.js';
import { SINCE } from '../versions.js';
import { releaseInstance } from './allocation.js';
import {
  displayNameOf,
  INTERFACE_FIELDS,
  PATCHABLE,
  type PatchedNode,
  patchedNode,
  SEALED_FIELDS,
} from './schema.js';
import { allowsUpdates, isUndeployed, UNDEPLOYED } from './update-states.js';

export const patchPayload = z.object({
  patch: patchSchema,
  resetInterfaces: z.boolean(),
  /** The request's microversion. */
  version: z.number(),
});

type Payload = z.output<typeof patchPayload>;
type Changed = (field: keyof PatchedNode) => boolean;

/** The node's editable fields after the patch. An interface that is null is to take its default. */
export function patchFields(data: NodeData, patch: Patch, refuse: (fault: string) => never): PatchedNode {
  const whole = withLaterFields(data);
  const before = Object.fromEntries(PATCHABLE.map((field) => [field, whole[field]]));
  const parsed = patchedNode.safeParse(applyPatch(before, patch, refuse));
  if (!parsed.success) refuse(`The patched node is not valid: ${describeFaults(parsed.error)}`);
  const after = restoreMasked(parsed.data, before, SEALED_FIELDS, refuse);
  const isRenamed = after.instance_info.display_name !== whole.instance_info.display_name;
  const isNamed = patch.some((operation) => fieldOf(operation) === 'instance_name');
  return isRenamed && !isNamed
    ? { ...after, instance_name: displayNameOf(after) ?? after.instance_name }
    : after;
}

export function patchNode(step: NodeStep<Payload>): void {
  const [before, { payload }] = [withLaterFields(step.data), step];
  checkState(step);
  const fields = patchFields(before, payload.patch, (fault) => step.refuse(fault, 400));
  const after = withInterfaces(step, fields);
  const changed: Changed = (field) => !isDeepStrictEqual(before[field], after[field]);
  checkHardware(step, changed);
  checkInstance(step, after, changed);
  checkMark(step, 'protected', after, changed, ['active', 'rescue'].includes(step.state));
  checkMark(step, 'retired', after, changed, step.state !== 'available');
  if (changed('chassis_uuid') && !after.chassis_uuid && payload.version < SINCE.chassisRemoval)
    step.refuse(
      `Taking a node out of its chassis needs API version 1.${SINCE.chassisRemoval} or later.`,
      406,
    );

  const changes = PATCHABLE.filter(changed);
  if (changes.length === 0) step.quiet();
  else step.note(`Changed ${changes.join(', ')}`);
  if (changed('instance_uuid') && !after.instance_uuid) releaseInstance(step);
  step.update({
    ...after,
    maintenance: before.maintenance,
    protected_reason: after.protected ? after.protected_reason : null,
    retired_reason: after.retired ? after.retired_reason : null,
  });
  if (changed('maintenance')) {
    setMaintenance(step, after.maintenance, null);
    applyBrake(step);
  }
  // It may still be another node's server, which the next audit or write would show.
  if (!isDeepStrictEqual(bmcPlaceOf(before), bmcPlaceOf(step.data))) step.setProblem(null);
  // An agent that was kept running is no longer the one that these would boot.
  if (!before.operation && (changed('driver_info') || changed('network_data') || changed('driver')))
    step.update({ agent: null });
  if (changed('driver_info')) restartWork(step);
}

function checkState(step: NodeStep<Payload>): void {
  const { id, state, data, payload } = step;
  const [only] = payload.patch.length === 1 ? payload.patch : [];
  // Nova's way to let go of a broken node, whatever its state.
  if (data.maintenance && only?.op === 'remove' && only.path === '/instance_uuid') return;
  // A wrong address or password must be open to correction, most of all while work is stuck on it.
  // So must automated_clean, which an undeploy in a wait state may ask for.
  const isAlwaysOpen = (field: string): boolean =>
    field === 'driver_info' || (field === 'automated_clean' && isDeployedState(state));
  if (payload.patch.length > 0 && payload.patch.map(fieldOf).every(isAlwaysOpen)) return;
  if (allowsUpdates(state) && (state !== 'inspecting' || payload.version < SINCE.inspectWait)) return;
  step.refuse(`Node ${id} can not be updated while a state transition is in progress: it is "${state}".`);
}

function withInterfaces(step: NodeStep<Payload>, fields: PatchedNode): Pick<NodeData, keyof PatchedNode> {
  const { patch, resetInterfaces } = step.payload;
  const named = new Set(patch.map(fieldOf));
  const resets = resetInterfaces && fields.driver !== step.data.driver;
  const kept = INTERFACE_FIELDS.filter((field) => !resets || named.has(field));
  const resolved = resolveInterfaces(
    fields.driver,
    Object.fromEntries(kept.map((field) => [field, fields[field]])),
  );
  if ('interfaces' in resolved) return { ...fields, ...resolved.interfaces };
  const hint =
    named.has('driver') && !resetInterfaces ? " reset_interfaces=true takes the new driver's defaults." : '';
  return step.refuse(`${resolved.fault}${hint}`, 400);
}

function checkHardware(step: NodeStep, changed: Changed): void {
  const { id, state, data } = step;
  const states = UNDEPLOYED.join(', ');
  const field = (['driver', ...INTERFACE_FIELDS] as const).find(changed);
  if (field && !isUndeployed(state) && !data.maintenance)
    step.refuse(
      `${field} cannot change while node ${id} is "${state}". It must be in maintenance, or in one of: ${states}.`,
    );
  if (changed('resource_class') && data.resource_class && !isUndeployed(state))
    step.refuse(
      `resource_class cannot change while node ${id} is "${state}". It must be in one of: ${states}.`,
    );
  if (changed('disable_power_off') && data.operation && state !== 'verifying')
    step.refuse(`disable_power_off cannot change while node ${id} is "${state}".`);
  if (changed('driver') && data.console_enabled)
    step.refuse(`The driver of node ${id} cannot change while its console is enabled.`);
}

function checkInstance(step: NodeStep, after: Pick<NodeData, 'instance_uuid'>, changed: Changed): void {
  const { id, state, data } = step;
  if (!changed('instance_uuid')) return;
  if (after.instance_uuid && data.instance_uuid)
    step.refuse(`Node ${id} is associated with instance ${data.instance_uuid}.`);
  if (data.allocation_uuid && !data.maintenance && !isUndeployed(state))
    step.refuse(
      `Node ${id} is "${state}" and allocated, so it must be in maintenance to lose its instance_uuid.`,
    );
}

function checkMark(
  step: NodeStep,
  mark: 'protected' | 'retired',
  after: Pick<NodeData, keyof PatchedNode>,
  changed: Changed,
  allowedNow: boolean,
): void {
  const reason = `${mark}_reason` as const;
  if (changed(mark) && after[mark] && !allowedNow)
    step.refuse(`Node ${step.id} cannot be made ${mark} while it is "${step.state}".`);
  if (!changed(mark) && changed(reason) && after[reason] && !after[mark])
    step.refuse(`${reason} can be set only when ${mark} is true.`, 400);
}
