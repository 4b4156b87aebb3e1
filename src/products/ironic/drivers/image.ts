import { isSealed } from '../../../kit/index.js';
import { textOf } from './options.js';

export type Checksum = { checksum: string } | { os_hash_algo: string; os_hash_value: string };

const HEX_DIGITS = new Map([
  ['md5', 32],
  ['sha1', 40],
  ['sha224', 56],
  ['sha256', 64],
  ['sha384', 96],
  ['sha512', 128],
]);

/** A URL that holds a password is sealed, and is taken on trust until it is opened. */
export const isWebUrl = (text: string): boolean =>
  isSealed(text) || (/^https?:\/\/\S+$/i.test(text) && URL.canParse(text));

/** The image's checksum in the agent's terms, or what is wrong with it. The agent fetches one that is a URL. */
export function checksumOf(info: Readonly<Record<string, unknown>>): Checksum | string {
  const algorithm = textOf(info.image_os_hash_algo)?.toLowerCase().replace('-', '');
  const hash = textOf(info.image_os_hash_value);
  if (hash !== undefined) {
    const digits = HEX_DIGITS.get(algorithm ?? '');
    if (!algorithm || !digits)
      return `instance_info.image_os_hash_algo must be one of ${[...HEX_DIGITS.keys()].join(', ')}`;
    if (isWebUrl(hash)) return { os_hash_algo: algorithm, os_hash_value: hash };
    return isHex(hash, digits)
      ? { os_hash_algo: algorithm, os_hash_value: hash.toLowerCase() }
      : `instance_info.image_os_hash_value must be the ${digits} hexadecimal digits of a ${algorithm} checksum`;
  }

  const checksum = textOf(info.image_checksum);
  if (checksum === undefined)
    return 'instance_info needs image_checksum, or image_os_hash_algo and image_os_hash_value';
  if (isWebUrl(checksum)) return { checksum };
  const digest = checksum.toLowerCase().replace(/^(md5|sha\d+):/, '');
  const [guessed] = [...HEX_DIGITS].find(([, digits]) => isHex(digest, digits)) ?? [];
  if (!guessed) return 'instance_info.image_checksum must be an MD5 or SHA checksum, or the URL of one';
  // Older agents take `checksum` for MD5, whatever its length.
  return guessed === 'md5' ? { checksum: digest } : { os_hash_algo: guessed, os_hash_value: digest };
}

function isHex(text: string, digits: number): boolean {
  return text.length === digits && /^[0-9a-f]+$/i.test(text);
}
