import { gzipSync } from 'node:zlib';
import { z } from 'zod';
import { inexactNumberIn, parseUnrounded } from '../../../kit/index.js';
import { layOutIso } from './iso9660.js';

const document = z.record(z.string(), z.unknown());
const contents = z.strictObject({
  meta_data: document.nullish(),
  network_data: document.nullish(),
  vendor_data: document.nullish(),
  user_data: z.unknown().optional(),
});

/**
 * A configdrive as the agent takes it: a URL, or a gzipped ISO in base64. One that is given as its
 * contents, whether an object or that object's JSON, is built here.
 */
export function packConfigdrive(given: unknown, node: { uuid: string; name: string | null }): string {
  if (typeof given === 'string' && !given.trimStart().startsWith('{')) return given.trim();
  const parsed = contents.safeParse(typeof given === 'string' ? parseQuietly(given) : given);
  if (!parsed.success)
    throw new Error(
      'The configdrive may hold only user_data and the objects meta_data, network_data and vendor_data',
    );
  const inexact = inexactNumberIn(parsed.data);
  if (inexact) throw new Error(`In the configdrive, ${inexact}`);
  const { meta_data, network_data, vendor_data, user_data } = parsed.data;
  const files = {
    'meta_data.json': { uuid: node.uuid, ...(node.name !== null && { name: node.name }), ...meta_data },
    'network_data.json': network_data,
    'vendor_data2.json': vendor_data,
    user_data,
  };
  const present = Object.entries(files).flatMap(([name, value]) =>
    value == null
      ? []
      : [
          {
            path: `/openstack/latest/${name}`,
            content: Buffer.from(typeof value === 'string' ? value : JSON.stringify(value)),
          },
        ],
  );
  return gzipSync(Buffer.concat(layOutIso<never>({ label: 'config-2', files: present }))).toString('base64');
}

/** The parser's own error would quote the secrets around the fault. */
function parseQuietly(text: string): unknown {
  try {
    return parseUnrounded(text);
  } catch {
    return undefined;
  }
}
