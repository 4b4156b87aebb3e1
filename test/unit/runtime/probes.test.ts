import { expect, test } from 'vitest';
import { entityKey } from '../../../src/runtime/address.js';
import { PROBES } from '../../../src/runtime/durable/probes.js';

/** Azure Storage picks an instance's partition by this hash, FNV-1a. */
const hashOf = (text: string) =>
  Buffer.from(text).reduce((hash, byte) => Math.imul(hash ^ byte, 16_777_619) >>> 0, 2_166_136_261);

test('the probes reach every partition, of up to sixteen', () => {
  const hashes = PROBES.map((address) => hashOf(`@instance@${entityKey(address)}`));
  for (let count = 1; count <= 16; count++)
    expect(new Set(hashes.map((hash) => hash % count)).size).toBe(count);
});
