import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checksumOf } from '../../../src/products/ironic/drivers/image.js';
import { option } from '../../../src/products/ironic/drivers/options.js';
import { sharesDue } from '../../../src/products/ironic/fleet/power-sync.js';
import { readProvisioningSettings } from '../../../src/products/ironic/settings.js';

test.for([90, '90', ' 90 ', '90.0'])('a timeout of %j is 90 seconds', (value) => {
  expect(option({ driver_info: { deploy_callback_timeout: value } }, 'deploy_callback_timeout')).toBe(90);
});

test('a checksum is understood however it is written', () => {
  const sha256 = { os_hash_algo: 'sha256', os_hash_value: 'ab'.repeat(32) };
  expect(checksumOf({ image_checksum: ` SHA256:${'AB'.repeat(32)}\n` })).toEqual(sha256);
  expect(checksumOf({ image_os_hash_algo: 'SHA-256', image_os_hash_value: 'AB'.repeat(32) })).toEqual(sha256);
  expect(checksumOf({ image_checksum: 'ab'.repeat(16) })).toEqual({ checksum: 'ab'.repeat(16) });
  expect(checksumOf({ image_checksum: 'https://a.example/SHA256SUMS' })).toEqual({
    checksum: 'https://a.example/SHA256SUMS',
  });
  expect(checksumOf({ image_os_hash_algo: 'sha512', image_os_hash_value: 'ab'.repeat(32) })).toContain(
    '128 hexadecimal',
  );
  expect(checksumOf({ image_checksum: 'abc' })).toContain('image_checksum must be');
});

test('bad settings are refused by name', () => {
  const env = { STATEHOUSE_MAX_CONCURRENT_DEPLOYS: '2.5', STATEHOUSE_CLEAN_CALLBACK_TIMEOUT: '1800' };
  expect(() => readProvisioningSettings(env)).toThrow(
    /CLEAN_CALLBACK_TIMEOUT.*unit.*MAX_CONCURRENT_DEPLOYS.*whole number/,
  );
});

test('the power sync reads every share once in an interval, however its runs fall', () => {
  const property = fc.property(
    fc.nat(2 ** 31),
    fc.array(fc.nat(120_000), { maxLength: 30 }),
    (from, offsets) => {
      const runs = [0, ...offsets.sort((one, other) => one - other), 120_000].map((offset) => from + offset);
      const shares = runs.slice(1).flatMap((to, index) => sharesDue(runs[index]!, to, 120_000));
      expect(shares.sort((one, other) => one - other)).toEqual([...Array(12).keys()]);
    },
  );
  fc.assert(property, { seed: 7 });
  expect(sharesDue(0, 10_000, 120_000)).toHaveLength(1);
});
