import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { withSecretsFile } from '../../src/app/secrets-file.js';
import { readTextFile } from '../../src/base/text-file.js';
import { dataOf } from '../../src/cli/machines/data.js';
import { openMachineFile } from '../../src/definitions/machine-file.js';
import { readSource } from '../../src/products/ironic/cli/import/sources/index.js';
import { loadMachine } from '../../src/testing/index.js';
import { temporaryFolder } from '../support/host/process.js';

const folder = temporaryFolder();
afterAll(() => rmSync(folder, { recursive: true }));

function saved(bytes: Buffer, name = 'file.yaml') {
  writeFileSync(join(folder, name), bytes);
  return join(folder, name);
}

const TEXT = 'é “q”\r\nz';
const utf16 = (text: string) => Buffer.from(text, 'utf16le');
const utf32 = (text: string) =>
  Buffer.from(Uint32Array.from(text, (letter) => letter.codePointAt(0)!).buffer);
const windows1252 = Buffer.from('\xe9 \x93q\x94\r\nz', 'latin1');

test.each([
  ['UTF-8', Buffer.from(TEXT), undefined],
  ['UTF-8 with a mark and CR', Buffer.from('\uFEFFé “q”\rz'), undefined],
  ['UTF-16 LE', utf16(`\uFEFF${TEXT}`), undefined],
  ['UTF-16 BE', utf16(`\uFEFF${TEXT}`).swap16(), undefined],
  ['UTF-16 without a mark, when named', utf16(TEXT), 'utf-16le'],
  ['Windows-1252, when named', windows1252, 'windows-1252'],
  ['UTF-8 with a mark, whatever is named', Buffer.from(`\uFEFF${TEXT}`), 'windows-1250'],
])('a file is read in %s', async (_, bytes, encoding) => {
  expect(await readTextFile(saved(bytes), { encoding })).toBe('é “q”\nz');
});

test.each([
  ['Windows-1252', windows1252, /line 1 is not valid UTF-8/],
  ['damaged UTF-8', Buffer.concat([Buffer.from('等\r\n待\n'), Buffer.of(0xff)]), /line 3 is not valid UTF-8/],
  ['UTF-16 that is cut short', utf16('\uFEFFa\nb').subarray(0, -1), /line 2 is not valid UTF-16LE/],
  ['UTF-16 without a mark', utf16('plain'), /UTF-16 without a byte order mark/],
  ['big-endian UTF-16 without a mark', utf16(TEXT).swap16(), /UTF-16 without a byte order mark/],
  ['UTF-32 LE', utf32(`\uFEFF${TEXT}`), /UTF-32/],
  ['UTF-32 BE', utf32(`\uFEFF${TEXT}`).swap32(), /UTF-32/],
  ['a zip', Buffer.from('PK\x03\x04\0\0'), /not text/],
])('%s is refused with its cause, and the flag is offered', async (_, bytes, cause) => {
  const { message } = await readTextFile(saved(bytes), { encoding: 'utf-8' }).catch((error) => error);
  expect(message).toMatch(cause);
  expect(message).toContain('--encoding');
});

test('a multi-byte encoding is read', async () => {
  expect(await readTextFile(saved(Buffer.from('93fa967b', 'hex')), { encoding: 'Shift_JIS' })).toBe('日本');
});

test.each(['klingon', 'utf-32', 'iso-2022-kr', ''])('the encoding %j is refused', async (encoding) => {
  const file = saved(Buffer.from('\uFEFFplain'));
  await expect(readTextFile(file, { encoding })).rejects.toThrow(`"${encoding}" is not a supported encoding`);
});

test('where there is no flag, none is offered', async () => {
  const advice = /line 1 is not valid UTF-8\. Save it as UTF-8\.$/;
  await expect(loadMachine(saved(windows1252))).rejects.toThrow(advice);
  await expect(openMachineFile(saved(windows1252, 'code.ts'), 'utf-8')).rejects.toThrow(advice);
  expect(() => withSecretsFile({ STATEHOUSE_SECRETS_FILE: saved(windows1252) })).toThrow(advice);
});

test('--encoding is refused where it could have no effect', async () => {
  const encoding = 'windows-1250';
  await expect(dataOf({ data: '{}', encoding })).rejects.toThrow('--encoding goes with --data @file');
  await expect(openMachineFile('code.ts', encoding)).rejects.toThrow('--encoding does not apply');
  await expect(readSource('http://127.0.0.1:1', {}, encoding)).rejects.toThrow('--encoding goes with a file');
});
