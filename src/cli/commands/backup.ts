import type { Command } from 'commander';

export function register(program: Command): void {
  program
    .command('backup')
    .description('copy the data folder of an embedded service, running or not; `serve --data` runs the copy')
    .argument('<folder>', 'a new or empty folder for the copy')
    .option('--data <folder>', 'the data folder of the service', './data')
    .option('--no-key', 'leave the encryption key file out of the copy')
    .action(async (to: string, flags: { data: string; key: boolean }) => {
      const { backUp } = await import('../../host/backup.js');
      const { folder, bytes, hasKey, missingKeys } = backUp({ ...flags, to });
      console.log(`Backed up ${(bytes / 1024 ** 2).toFixed(1)} MiB to ${folder}.`);
      console.log(
        hasKey
          ? 'It includes encryption.key, which unlocks the stored passwords: guard it as you would them.'
          : 'It has no encryption key. To restore it, add encryption.key or set STATEHOUSE_ENCRYPTION_KEY.',
      );
      if (missingKeys.length > 0)
        console.log(`Keep the keys with these ids yourself: ${missingKeys.join(', ')}.`);
    });
}
