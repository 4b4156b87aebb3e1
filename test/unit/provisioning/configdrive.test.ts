import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { packConfigdrive } from '../../../src/products/ironic/iso/configdrive.js';

const node = { uuid: 'the-uuid', name: 'web-1' };

/** Every file under a directory record of a Joliet tree. */
function filesOf(image: Buffer, record: Buffer, path = ''): [string, string][] {
  const start = record.readUInt32LE(2) * 2048;
  const bytes = image.subarray(start, start + record.readUInt32LE(10));
  if (!(record[25]! & 2)) return [[path, bytes.toString()]];
  const children: Buffer[] = [];
  for (let at = 0; bytes[at]; at += bytes[at]!) children.push(bytes.subarray(at, at + bytes[at]!));
  return children.slice(2).flatMap((child) => {
    const name = Buffer.from(child.subarray(33, 33 + child[32]!))
      .swap16()
      .toString('utf16le');
    return filesOf(image, child, `${path}/${name}`);
  });
}

test('a configdrive given as its contents becomes the ISO that cloud-init looks for', () => {
  const user_data = `#cloud-config\n${'é'.repeat(3000)}`;
  const given = { user_data, meta_data: { hostname: 'h' }, network_data: { links: [] } };
  const packed = packConfigdrive(given, node);
  const image = gunzipSync(Buffer.from(packed, 'base64'));
  expect(image.toString('latin1', 16 * 2048 + 40, 16 * 2048 + 72).trimEnd()).toBe('config-2');
  expect(Object.fromEntries(filesOf(image, image.subarray(17 * 2048 + 156)))).toEqual({
    '/openstack/latest/meta_data.json': '{"uuid":"the-uuid","name":"web-1","hostname":"h"}',
    '/openstack/latest/network_data.json': '{"links":[]}',
    '/openstack/latest/user_data': user_data,
  });
  expect(packConfigdrive(` ${JSON.stringify(given)}`, node)).toBe(packed);
});

test('a finished configdrive is passed on, and a malformed one is refused without being quoted', () => {
  expect(packConfigdrive('H4sIAAAA\n', node)).toBe('H4sIAAAA');
  expect(packConfigdrive('https://a.example/drive', node)).toBe('https://a.example/drive');
  for (const bad of ['{"user_data": a-secret}', { userdata: 'a-secret' }])
    expect(() => packConfigdrive(bad, node)).toThrow(
      /^The configdrive may hold only user_data and the objects/,
    );
});
