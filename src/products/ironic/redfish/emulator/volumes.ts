import { GIB, LEVELS } from '../hardware/raid-layout.js';
import { type Answer, failure } from './answers.js';
import {
  addMember,
  type Document,
  type Documents,
  follow,
  keyOf,
  membersOf,
  removeMember,
} from './documents.js';
import type { Jobs } from './jobs.js';
import type { Quirk } from './quirks.js';

/** What a controller keeps of each drive for itself. */
const RESERVED_BYTES = GIB / 2;

/** The RAID volumes of a system's controllers. */
export class Volumes {
  readonly #collections: Document[];
  #made = 0;

  constructor(
    system: Document,
    private readonly documents: Documents,
    private readonly jobs: Jobs,
    private readonly quirks: Set<Quirk>,
  ) {
    this.#collections = membersOf(documents, system.Storage).flatMap(
      (storage) => follow(documents, storage.Volumes) ?? [],
    );
  }

  get all(): Document[] {
    return this.#collections.flatMap((collection) => membersOf(this.documents, collection));
  }

  /** Undefined unless the path is a collection of volumes. */
  post(path: string, body: Document = {}): Answer | undefined {
    const collection = this.#collections.find((each) => keyOf(each['@odata.id']) === path);
    if (!collection) return undefined;
    if (body.Name !== undefined && this.quirks.has('volume-display-name'))
      return failure(400, 'PropertyNotWritable', 'The property Name cannot be set.', 'Name');
    const links: Document[] = body.Links?.Drives ?? [];
    const sizes: number[] = links.map((link) => follow(this.documents, link)?.CapacityBytes ?? 0);
    const level = [...LEVELS.values()].find(({ raidType }) => raidType === body.RAIDType);
    if (!level || sizes.length < level.least)
      return failure(400, 'PropertyValueConflict', 'The drives do not suit the RAIDType.');

    const shares = (volume: Document): boolean =>
      volume.Links?.Drives?.some((own: Document) =>
        links.some((link) => link['@odata.id'] === own['@odata.id']),
      );
    const taken = this.all.filter(shares).reduce((sum, volume) => sum + volume.CapacityBytes, 0);
    const room = (Math.min(...sizes) - RESERVED_BYTES) * level.dataDrives(sizes.length) - taken;
    const { RAIDType, CapacityBytes = room, Name = 'Volume', DisplayName } = body;
    if (room <= 0 || CapacityBytes > room)
      return failure(400, 'InsufficientCapacity', 'The drives have no room for it.');
    const fields = { RAIDType, CapacityBytes, Name, DisplayName, Links: { Drives: links } };
    return this.#start(collection, body, () =>
      addMember(this.documents, collection, `Disk.Virtual.${this.#made++}`, fields),
    );
  }

  /** Undefined unless the path is a volume. */
  delete(path: string, body: Document = {}): Answer | undefined {
    const collection = this.#collections.find((each) =>
      each.Members?.some((link: Document) => keyOf(link['@odata.id']) === path),
    );
    return collection && this.#start(collection, body, () => removeMember(this.documents, collection, path));
  }

  #start(collection: Document, body: Document, change: () => unknown): Answer {
    const times: string[] = collection['@Redfish.OperationApplyTimeSupport']?.SupportedValues ?? [
      'Immediate',
    ];
    const time = body['@Redfish.OperationApplyTime'] ?? 'Immediate';
    if (!times.includes(time))
      return failure(400, 'PropertyValueNotInList', `${time} is not an accepted apply time.`);
    const finish = (): undefined => void (this.quirks.has('changes-dropped') || change());
    return this.jobs.start({ target: collection['@odata.id'], isStaged: time === 'OnReset', finish });
  }
}
