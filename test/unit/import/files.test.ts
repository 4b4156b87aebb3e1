import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { FileError } from '../../../src/base/text-file.js';
import { readCsv } from '../../../src/products/ironic/cli/import/sources/csv.js';
import { readDocument } from '../../../src/products/ironic/cli/import/sources/document.js';

const NODE = {
  name: 'r1',
  driver_info: { redfish_address: 'bmc1.example', redfish_password: '007' },
  ports: [{ address: '52:54:00:00:00:01' }, { address: '52:54:00:00:00:02' }],
  properties: { memory_mb: 65536 },
};
const MACS = '52:54:00:00:00:01 52:54:00:00:00:02';

describe('a CSV', () => {
  const HEADER = 'name,address,password,mac,memory_mb';
  const ROW = `r1,bmc1.example,007,${MACS},65536`;

  test.each([
    ['clean', `${HEADER}\n${ROW}\n`, 2],
    ['with semicolons', `sep=;\n${HEADER}\n${ROW}`.replaceAll(',', ';'), 2],
    ['with tabs', `${HEADER}\n${ROW}`.replaceAll(',', '\t'), 2],
    ['under a title, among empty rows', `Rack 7,,,,\n\n${HEADER}\n,,,,\n${ROW}\n,,,,\n${HEADER}\n`, 5],
    ['typed with spaces', `${HEADER}\n r1 , "bmc1.example", 007, ${MACS} ,65536,,`, 2],
    [
      "with a spreadsheet's spellings",
      `${HEADER}\nr1,bmc1.example,="007","${MACS.replace(' ', ',\n')}","65,536.00"`,
      2,
    ],
    [
      'with titles for people',
      `Host Name,BMC IP Address,iDRAC Password,MAC 1,NIC2 MAC,Memory (MB)\n${ROW.replace(' ', ',')}`,
      2,
    ],
    [
      "with Ironic's own names",
      `Name,driver_info.redfish_address,redfish_password,ports,properties/memory_mb\n${ROW}`,
      2,
    ],
  ])('%s gives the same node', (_, text, row) => {
    expect(readCsv(text).entries).toMatchObject([{ place: `row ${row}`, fields: NODE, fault: undefined }]);
  });

  test.each([
    ['r1,bmc1.example,pass,word,52:54:00:00:00:01,1', 'more cells than the header'],
    ['r1,bmc1.example,x,5.25401E+11,1', 'not a MAC address'],
    ['r1,bmc1.example,x,,65.536', 'not plainly a whole number'],
  ])('the row %s is bad', (row, cause) => {
    expect(readCsv(`${HEADER}\n${row}`).entries[0]!.fault).toMatch(cause);
  });

  test('a column that is not known is left out, and said to be', () => {
    const { entries, notes } = readCsv('name,pasword,extra.Rack\nr1,secret,7');
    expect(entries[0]!.fields).toEqual({ name: 'r1', extra: { Rack: '7' } });
    expect(notes).toEqual([expect.stringContaining('"pasword"')]);
  });

  test.each([
    ['r1,bmc1.example\n', 'no header row'],
    ['name,hostname\na,b', 'both mean name'],
    ['name,address\na,b\nc,"d\ne,f', 'Row 3 opens a quote'],
  ])('%j is refused', (text, cause) => {
    expect(() => readCsv(text)).toThrow(cause);
  });

  test('any password that a spreadsheet saves comes back as it was', () => {
    const password = fc
      .string({ unit: fc.constantFrom(...'a1",;\t\'\\= #é'), minLength: 1 })
      .filter((text) => text === text.trim() && !/^=".*"$/.test(text));
    const saved = (cell: string, delimiter: string) =>
      cell.includes('"') || cell.includes(delimiter) ? `"${cell.replaceAll('"', '""')}"` : cell;
    fc.assert(
      fc.property(password, fc.constantFrom(',', ';', '\t'), (secret, delimiter) => {
        const text = `name${delimiter}password\nr1${delimiter}${saved(secret, delimiter)}\n`;
        expect(readCsv(text).entries[0]!.fields).toEqual({
          name: 'r1',
          driver_info: { redfish_password: secret },
        });
      }),
      { seed: 6, numRuns: 300 },
    );
  });
});

describe('a file for baremetal create', () => {
  const YAML = `
defaults: &bmc
  redfish_password: 007
nodes:
  - name: r1
    driver_info: { <<: *bmc, redfish_address: bmc1.example }
    properties: { memory_mb: 65536 }
    ports:
      - address: 52:54:00:00:00:01
      - address: 52:54:00:00:00:02
`;

  test.each([
    ['YAML', YAML, 5],
    ['JSON', JSON.stringify({ nodes: [NODE] }, null, '\t'), 3],
    ['JSON with a comment', `// rack 7\n${JSON.stringify([NODE])}`, 2],
    ['a bare list', JSON.stringify([NODE]), 1],
  ])('as %s gives the same node', (_, text, line) => {
    expect(readDocument(text).entries).toEqual([
      { kind: 'nodes', place: `node 1, line ${line}`, fields: NODE },
    ]);
  });

  test('gives chassis that look alike UUIDs of their own, and the same ones next time', () => {
    const text = JSON.stringify({ chassis: [{ nodes: [{ name: 'a' }] }, { nodes: [{ name: 'b' }] }] });
    const [first, a, second, b] = readDocument(text).entries.map(({ fields }) => fields);
    expect([a!.chassis_uuid, b!.chassis_uuid]).toEqual([first!.uuid, second!.uuid]);
    expect(first!.uuid).not.toBe(second!.uuid);
    expect(readDocument(text).entries[0]!.fields).toEqual(first);
  });

  test.each([
    ['{"nodes": [\n{"password": "hunter2}]', 'line 2'],
    ['nodes:\n  - name: a\n    name: b', 'duplicate key'],
    ['servers: []', 'the key "servers"'],
    ['nodes: 3', 'must be a list'],
    ['nodes: &all [*all]', 'alias'],
  ])('%j is refused', (text, cause) => {
    expect(() => readDocument(text)).toThrow(FileError);
    expect(() => readDocument(text)).toThrow(cause);
    expect(() => readDocument(text)).not.toThrow('hunter2');
  });
});
