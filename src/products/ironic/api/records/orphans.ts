import type { RequestOptions, Services } from '../../../../kit/index.js';
import type { RecordKind } from './kind.js';
import { portgroupKind } from './portgroups.js';
import { portKind } from './ports.js';
import { Records } from './records.js';
import { connectorKind, targetKind } from './volume.js';

export const KINDS_OF_A_NODE = [portKind, portgroupKind, connectorKind, targetKind] as readonly RecordKind[];

/** Deletes the records of a deleted node. */
export async function dropOrphans(
  services: Services,
  caller: RequestOptions,
  nodeUuid: string,
): Promise<void> {
  const labels = { node_uuid: nodeUuid };
  await Promise.all(
    KINDS_OF_A_NODE.map(async (kind) => {
      const records = new Records(services, kind);
      for await (const record of records.instances.scan({ labels }))
        await records.dropIfOrphaned(record, caller);
    }),
  );
}

/** Deletes those that a crash left behind while their node was being deleted. */
export async function sweepOrphans(services: Services): Promise<void> {
  for (const kind of KINDS_OF_A_NODE) {
    const records = new Records(services, kind);
    const name = `orphans of ${records.instances.machine}`;
    await records.instances.pass({ name }, (record) => records.dropIfOrphaned(record, { by: 'sweep' }));
  }
}
