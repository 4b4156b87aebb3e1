import { randomUUID } from 'node:crypto';
import type { z } from 'zod';
import { type ApiContext, callerOf, type Services } from '../../../../kit/index.js';
import { resolveInterfaces } from '../../drivers/catalogue.js';
import { isFake } from '../../drivers/options.js';
import type { NewNode } from '../../node/data.js';
import { isDeployedState } from '../../node/erasing.js';
import { nodesIn } from '../../node/instances.js';
import { placeOf, redfishDriverInfo } from '../../redfish/index.js';
import { debtsOf } from '../../servers/debts.js';
import { conflict, invalid } from '../answers.js';
import { explainDuplicate } from '../identity.js';
import { versionOf } from '../negotiation.js';
import { chassisKind } from '../records/chassis.js';
import { Records } from '../records/records.js';
import { refuseAsInvalid } from '../requests.js';
import { restoreMasked, sealFields } from '../sealing.js';
import { type Json, stringify } from '../values.js';
import { SINCE } from '../versions.js';
import type { Node } from './lookup.js';
import { parentFor } from './parents.js';
import { displayNameOf, type newNode, SEALED_FIELDS } from './schema.js';

const HOST_NAME = /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?(\.[a-z\d]([a-z\d-]{0,61}[a-z\d])?)*\.?$/;

type Given = z.output<typeof newNode> & Omit<Partial<NewNode>, keyof z.output<typeof newNode>>;

/** The checks that need no other record. Returns the node's starting data, with its secrets sealed. */
export function vetNewNode(c: ApiContext, services: Services, { uuid: _, ...fields }: Given): NewNode {
  const resolved = resolveInterfaces(fields.driver, fields);
  if ('fault' in resolved) throw invalid(resolved.fault);
  checkName(c, fields.name);
  checkBmcAddress(services, fields.driver_info);
  return restoreMasked(
    sealFields(services.secrets, fields, SEALED_FIELDS),
    undefined,
    SEALED_FIELDS,
    refuseAsInvalid,
  );
}

/** Without a state, the node starts in `enroll`. */
export async function createNode(
  c: ApiContext,
  services: Services,
  given: Given,
  state?: string,
): Promise<Node> {
  const data = vetNewNode(c, services, given);
  await checkChassis(services, given.chassis_uuid);
  await checkDebt(services, given, state);
  const id = given.uuid ?? randomUUID();
  const parent_node = given.parent_node && (await parentFor(c, services, id, given.parent_node));
  const instance_name = given.instance_name ?? displayNameOf(given);
  const created = nodesIn(services).create(
    { id, state, data: { ...data, parent_node, instance_name } },
    callerOf(c),
  );
  return (await created.catch(explainDuplicate('node', id))).instance;
}

/** A node takes over its server's debt when it is managed, so it must not start past that point as if it were clean. */
export async function checkDebt(
  services: Services,
  given: Pick<Given, 'driver' | 'driver_info'>,
  state = 'enroll',
): Promise<void> {
  if (state === 'enroll' || isDeployedState(state) || isFake(given)) return;
  const [debt] = await debtsOf(services, { place: placeOf(given.driver_info), server: null });
  if (debt)
    throw conflict(
      `The server at this address was not erased after its time as node ${debt.node}, so it cannot start as "${state}". Create it in "enroll", then manage and provide it.`,
    );
}

export function checkName(c: ApiContext, name: string | null): void {
  if (name !== null && versionOf(c) < SINCE.freeFormNames && !HOST_NAME.test(name))
    throw invalid(
      `Before API version 1.${SINCE.freeFormNames}, a node's name must be a host name in lower case.`,
    );
}

export async function checkChassis(services: Services, chassisUuid: string | null): Promise<void> {
  if (chassisUuid !== null) await new Records(services, chassisKind).get(chassisUuid, 400);
}

/** A malformed address is left for validation to report, as in Ironic. One that is unsafe is not stored. */
export function checkBmcAddress(services: Services, { redfish_address: address }: Json): void {
  if (stringify(address).includes('@'))
    throw invalid('redfish_address must not hold credentials. Use redfish_username and redfish_password.');
  const origin = redfishDriverInfo.shape.redfish_address.safeParse(address).data?.origin;
  const refusal = origin && services.outbound.refusal(origin);
  if (refusal) throw invalid(`redfish_address is refused: ${refusal}`);
}
