import type { HookContext } from '../../../index.js';
import { checksumOf } from '../drivers/image.js';
import { textOf } from '../drivers/options.js';
import { packConfigdrive } from '../iso/configdrive.js';
import type { NodeData } from '../node/data.js';
import { opened, TaskError } from './context.js';

/** The arguments of the agent's `write_image`, from the node as it is now. */
export function writeImageArguments({ id, data, openSecret }: HookContext<NodeData>): object {
  const info = opened(data.instance_info, openSecret);
  const source = textOf(info.image_source);
  if (source === undefined || !URL.canParse(source))
    throw new TaskError('instance_info.image_source must be a URL');
  const checksum = checksumOf(info);
  if (typeof checksum === 'string') throw new TaskError(checksum);
  const image_info = {
    // The agent names a file after it.
    id:
      new URL(source).pathname
        .split('/')
        .at(-1)
        ?.replace(/[^\w.-]/g, '_')
        .slice(-100) || 'image',
    urls: [source],
    disk_format: textOf(info.image_disk_format)?.toLowerCase() ?? null,
    stream_raw_images: true,
    node_uuid: id,
    ...checksum,
  };
  return {
    image_info,
    configdrive: info.configdrive ? packConfigdrive(info.configdrive, { uuid: id, name: data.name }) : null,
  };
}
