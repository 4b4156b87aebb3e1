import type { Services } from '../../kit/index.js';

/** Stores a record, whatever was there. */
export async function putRecord(
  store: Services['store'],
  collection: string,
  key: string,
  value: object,
): Promise<void> {
  for (let saved = false; !saved; ) {
    const earlier = await store.getRecord(collection, key);
    saved = await (earlier
      ? store.replaceRecord(collection, key, value, earlier.etag)
      : store.insertRecord(collection, key, value));
  }
}
