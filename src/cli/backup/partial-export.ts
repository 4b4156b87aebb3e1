import { randomUUID } from 'node:crypto';
import {
  appendFileSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { gzipSync } from 'node:zlib';
import { z } from 'zod';
import type { ExportPage } from '../../features/backup/schemas.js';

const progressSchema = z.object({
  exportId: z.uuid(),
  cursor: z.string().nullable(),
  bytes: z.number(),
  /** The size without the provisional pages. */
  settledBytes: z.number(),
});
type Progress = z.output<typeof progressSchema>;

/** An export that is being written, beside the name that it will have. Each page is a gzip member of its own. */
export class PartialExport {
  readonly path: string;
  readonly #progressPath: string;
  #progress: Progress;

  /** Goes on after the last page that an earlier run has noted. */
  constructor(private readonly file: string) {
    this.path = `${file}.partial`;
    this.#progressPath = `${file}.progress`;
    this.#progress = this.earlierProgress() ?? {
      exportId: randomUUID(),
      cursor: null,
      bytes: 0,
      settledBytes: 0,
    };
    appendFileSync(this.path, '', { mode: 0o600 });
    truncateSync(this.path, this.#progress.bytes);
  }

  get place(): Pick<Progress, 'exportId' | 'cursor'> {
    const { exportId, cursor } = this.#progress;
    return { exportId, cursor };
  }

  add({ items, cursor, isProvisional, startsOver }: ExportPage): void {
    const member =
      items.length > 0
        ? gzipSync(items.map((item) => `${JSON.stringify(item)}\n`).join(''))
        : Buffer.alloc(0);
    const { settledBytes, bytes: before } = this.#progress;
    const start = startsOver ? settledBytes : before;
    const bytes = start + member.length;
    truncateSync(this.path, start);
    appendFileSync(this.path, member, { flush: true });
    // The last page is not noted, so a run that ends before `finish` asks for it again.
    if (cursor === null) return;
    this.#progress = { ...this.#progress, cursor, bytes, settledBytes: isProvisional ? settledBytes : bytes };
    writeFileSync(`${this.#progressPath}.new`, JSON.stringify(this.#progress), { mode: 0o600, flush: true });
    renameSync(`${this.#progressPath}.new`, this.#progressPath);
  }

  finish(): void {
    renameSync(this.path, this.file);
    rmSync(this.#progressPath, { force: true });
  }

  discard(): void {
    for (const path of [this.path, this.#progressPath]) rmSync(path, { force: true });
  }

  /** Undefined if there is none, or if the pages that it counts are gone. */
  private earlierProgress(): Progress | undefined {
    try {
      const progress = progressSchema.parse(JSON.parse(readFileSync(this.#progressPath, 'utf8')));
      return statSync(this.path).size >= progress.bytes ? progress : undefined;
    } catch {
      return undefined;
    }
  }
}
