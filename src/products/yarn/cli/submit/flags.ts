import { InvalidArgumentError } from 'commander';

export function wholeFlag(text: string): number {
  if (!/^\s*\d{1,9}\s*$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

const MB_PER_UNIT: Readonly<Record<string, number>> = { m: 1, g: 1024, t: 1024 * 1024 };

/** In MB. */
export function memoryFlag(text: string): number {
  const [, amount, unit = 'm'] =
    /^(\d{1,9}(?:\.\d+)?)\s*(?:([mgt])(?:i?b)?)?$/.exec(text.trim().toLowerCase()) ?? [];
  if (amount === undefined) throw new InvalidArgumentError('Give megabytes, or a size such as 512m or 4g.');
  return Math.ceil(Number(amount) * (MB_PER_UNIT[unit] ?? 1));
}

export const repeatedFlag = (value: string, earlier: string[] = []): string[] => [...earlier, value];
