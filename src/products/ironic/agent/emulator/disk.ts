import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { z } from 'zod';

/** An error as the agent reports it. */
export class StepError extends Error {
  constructor(
    readonly type: string,
    details: string,
  ) {
    super(details);
  }
}

const imageArguments = z.object({
  image_info: z.object({
    id: z.string(),
    urls: z.tuple([z.string()]),
    checksum: z.string().optional(),
    os_hash_algo: z.string().default('md5'),
    os_hash_value: z.string().optional(),
  }),
});

const BLOCK = Buffer.alloc(64 * 1024);

/** Streams an image to the start of the file that stands for the disk, and then checks it, as the real agent does. */
export async function writeImage(disk: string, args: unknown): Promise<void> {
  const { urls, checksum, os_hash_algo, os_hash_value = checksum } = imageArguments.parse(args).image_info;
  const response = await fetch(urls[0]);
  if (!response.ok || !response.body)
    throw new StepError('ImageDownloadError', `Fetching ${urls[0]} gave the status ${response.status}.`);
  const hash = createHash(os_hash_algo);
  const file = await open(disk, 'r+');
  try {
    for await (const chunk of response.body) {
      hash.update(chunk);
      await file.write(chunk);
    }
  } finally {
    await file.close();
  }
  const found = hash.digest('hex');
  if (found !== os_hash_value)
    throw new StepError('ImageChecksumError', `The image's checksum is ${found}, not ${os_hash_value}.`);
}

/** Zeroes the first `limit` bytes. The file keeps its size. */
export async function erase(disk: string, limit = Infinity): Promise<void> {
  const file = await open(disk, 'r+');
  try {
    const end = Math.min((await file.stat()).size, limit);
    for (let at = 0; at < end; at += BLOCK.length)
      await file.write(BLOCK, 0, Math.min(BLOCK.length, end - at), at);
  } finally {
    await file.close();
  }
}
