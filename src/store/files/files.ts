/** Bytes that are too large for a record. They are in no backup, so keep here only what can be done without. */
export interface Files {
  /** The file appears whole, or not at all. */
  write(name: string, content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<void>;
  /** Undefined if there is no such file. */
  size(name: string): Promise<number | undefined>;
  read(name: string, offset: number, length: number): AsyncIterable<Uint8Array>;
  delete(name: string): Promise<void>;
  /** An address at which anyone can read the file until then. Only Blob storage has one. */
  link?(name: string, expiresAt: number): Promise<string>;
}
