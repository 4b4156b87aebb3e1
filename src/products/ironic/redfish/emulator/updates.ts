import { type Answer, failure } from './answers.js';
import { type Document, type Documents, follow, keyOf, membersOf, ROOT } from './documents.js';
import type { Jobs } from './jobs.js';
import type { Quirk } from './quirks.js';

/** The BMC never fetches an image, so its name says what it holds: `bios-2.1.bin`, `bmc-7.10.bin` or `nic-22.5.bin`. */
const IMAGE_NAME = /(bios|bmc|nic)[-_]v?(\d+(?:\.\d+)+)[^/]*$/i;
const REQUESTS_LOST_IN_RESTART = 8;

/** Firmware updates through SimpleUpdate. */
export class Updates {
  /** While this is above 0, the BMC is restarting. Each request that it misses counts it down. */
  requestsToMiss = 0;
  #atNextBoot: (() => void)[] = [];

  constructor(
    private readonly system: Document,
    private readonly documents: Documents,
    private readonly jobs: Jobs,
    private readonly quirks: Set<Quirk>,
  ) {}

  /** Undefined unless the path is its action. */
  post(path: string, body: Document = {}): Answer | undefined {
    const service = follow(this.documents, this.documents.get(ROOT)?.UpdateService);
    if (path !== keyOf(service?.Actions?.['#UpdateService.SimpleUpdate']?.target ?? '')) return undefined;
    if (typeof body.ImageURI !== 'string')
      return failure(400, 'ActionParameterMissing', 'ImageURI is required.');
    if (!body.TransferProtocol && this.quirks.has('update-needs-protocol'))
      return failure(400, 'ActionParameterMissing', 'TransferProtocol is required.', 'TransferProtocol');
    const [, kind = '', version] = IMAGE_NAME.exec(keyOf(body.ImageURI)) ?? [];
    const component = kind.toLowerCase();
    const isStaged = version !== undefined && component !== 'bmc' && this.quirks.has('staged-updates');
    const finish = (): string | undefined => {
      if (version === undefined) return `${body.ImageURI} is not a firmware image.`;
      const install = (): void => this.#install(component, version);
      if (isStaged || component === 'bmc') install();
      else this.#atNextBoot.push(install);
      return undefined;
    };
    return this.jobs.start({ target: path, isStaged, isFlash: true, finish });
  }

  booted(): void {
    for (const install of this.#atNextBoot.splice(0)) install();
  }

  #install(component: string, version: string): void {
    if (this.quirks.has('changes-dropped')) return;
    const { documents, system } = this;
    if (component === 'bios') system.BiosVersion = version;
    if (component === 'nic')
      for (const adapter of membersOf(
        documents,
        follow(documents, system.Links?.Chassis?.[0])?.NetworkAdapters,
      ))
        for (const controller of adapter.Controllers ?? []) controller.FirmwarePackageVersion = version;
    if (component !== 'bmc') return;
    Object.assign(follow(documents, system.Links?.ManagedBy?.[0]) ?? {}, { FirmwareVersion: version });
    this.requestsToMiss = REQUESTS_LOST_IN_RESTART;
    this.jobs.forgetAll();
  }
}
