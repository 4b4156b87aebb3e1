import { delimiter } from 'node:path';
import { z } from 'zod';
import { durationText, listText, readEnv, SettingsError } from '../base/env.js';
import { MAX_WAIT_SECONDS } from '../base/limits.js';
import { LOG_LEVELS, type LogLevel } from '../base/log.js';
import type { ServiceSettings } from '../kit/services.js';
import { type Credential, credentialsText } from './http/credentials.js';
import { type OidcSettings, readOidcSettings } from './http/oidc-settings.js';
import { withSecretsFile } from './secrets-file.js';

export interface Settings extends ServiceSettings {
  readonly credentials: readonly Credential[];
  readonly oidc: OidcSettings | undefined;
  readonly encryptionKeys: readonly [Buffer, ...Buffer[]];
  /** The ids of keys that the data needs, and that nobody has any more. */
  readonly lostKeys: readonly string[];
  /** How many activities the engine runs at once in this process. */
  readonly hookSlots: number;
  readonly machineFiles: readonly string[];
  readonly sqliteFile: string | undefined;
  readonly logLevel: LogLevel;
}

const KEY_HINT = `must be 32 random bytes in base64: node -p "crypto.randomBytes(32).toString('base64')"`;
const key = z
  .string(KEY_HINT)
  .regex(/^[\w+/-]{43}=?$/, KEY_HINT)
  .transform((text): Buffer => Buffer.from(text, 'base64'));

const variables = {
  STATEHOUSE_CREDENTIALS: credentialsText.default([]),
  STATEHOUSE_LOOPBACK_ONLY: z.stringbool().default(false),
  STATEHOUSE_ENCRYPTION_KEY: z
    .string(KEY_HINT)
    .pipe(listText)
    .pipe(z.tuple([key], key)),
  STATEHOUSE_LOST_KEYS: listText
    .pipe(
      z.array(
        z
          .string()
          .toLowerCase()
          .regex(/^[0-9a-f]{8}$/, 'must be the id of a key, as the refusal gave it'),
      ),
    )
    .default([]),
  // As `maxConcurrentActivityFunctions` in host.json.
  STATEHOUSE_HOOK_SLOTS: z.coerce.number().int().min(2).default(400),
  STATEHOUSE_ALLOWED_ADDRESSES: z.string().optional(),
  STATEHOUSE_MACHINES: z.string().optional(),
  STATEHOUSE_SQLITE_FILE: z.string().optional(),
  STATEHOUSE_VERDICT_WAIT: durationText
    .pipe(z.number().max(MAX_WAIT_SECONDS * 1000, `must be at most ${MAX_WAIT_SECONDS}s`))
    .prefault('25s'),
  STATEHOUSE_PURGE_AFTER: durationText.prefault('10m'),
  STATEHOUSE_PURGE_ENTITIES_AFTER: durationText.prefault('12h'),
  // The message of a worker that has crashed comes back after its visibility timeout, and its partition moves sooner.
  STATEHOUSE_DRAIN_TIME: durationText.prefault('80s'),
  STATEHOUSE_HISTORY_RETENTION: durationText.optional(),
  STATEHOUSE_LOG_LEVEL: z.string().toLowerCase().pipe(z.enum(LOG_LEVELS)).default('info'),
};

/** Throws a `SettingsError` that names each bad variable. */
export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const values = readEnv(withSecretsFile(env), variables);
  const oidc = readOidcSettings(env);
  const localUse = values.STATEHOUSE_CREDENTIALS.length === 0 && !oidc;
  const onAzure = Boolean(env.WEBSITE_SITE_NAME || env.WEBSITE_INSTANCE_ID);
  if (localUse && (onAzure || !values.STATEHOUSE_LOOPBACK_ONLY)) {
    throw new SettingsError(
      'Statehouse serves without credentials only on loopback. Set STATEHOUSE_CREDENTIALS to name:role:secret, such as admin:operator:<a long random secret>.',
    );
  }
  return {
    credentials: values.STATEHOUSE_CREDENTIALS,
    oidc,
    localUse,
    encryptionKeys: values.STATEHOUSE_ENCRYPTION_KEY,
    lostKeys: values.STATEHOUSE_LOST_KEYS,
    hookSlots: values.STATEHOUSE_HOOK_SLOTS,
    allowedAddresses: values.STATEHOUSE_ALLOWED_ADDRESSES,
    machineFiles:
      values.STATEHOUSE_MACHINES?.split(delimiter)
        .map((file) => file.trim())
        .filter(Boolean) ?? [],
    sqliteFile: values.STATEHOUSE_SQLITE_FILE,
    purgeAfterMs: values.STATEHOUSE_PURGE_AFTER,
    entityPurgeMs: values.STATEHOUSE_PURGE_ENTITIES_AFTER,
    drainTimeMs: values.STATEHOUSE_DRAIN_TIME,
    historyRetentionMs: values.STATEHOUSE_HISTORY_RETENTION,
    verdictWaitMs: values.STATEHOUSE_VERDICT_WAIT,
    logLevel: values.STATEHOUSE_LOG_LEVEL,
  };
}
