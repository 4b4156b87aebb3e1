import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { DecodeError, decodeText } from '../base/decode.js';

const SECRETS = ['STATEHOUSE_CREDENTIALS', 'STATEHOUSE_ENCRYPTION_KEY'] as const;

/**
 * Fills in unset secrets from the file that STATEHOUSE_SECRETS_FILE names, and makes that file if need be.
 * It lets a copy of the example settings work under Core Tools with no secret that others know.
 */
export function withSecretsFile(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const name = env.STATEHOUSE_SECRETS_FILE?.trim();
  const missing = SECRETS.filter((secret) => !env[secret]?.trim());
  if (!name || missing.length === 0) return env;
  if (env.WEBSITE_SITE_NAME || env.WEBSITE_INSTANCE_ID) {
    throw new Error(
      `STATEHOUSE_SECRETS_FILE is for one machine only. On Azure, set ${missing.join(' and ')}.`,
    );
  }
  const file = resolve(name);
  if (!existsSync(file)) create(file);
  const stored = parseEnv(read(file)) as NodeJS.ProcessEnv;
  return { ...env, ...Object.fromEntries(missing.map((secret) => [secret, stored[secret]])) };
}

function read(file: string): string {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error;
    throw new Error(`Cannot read ${file}: ${error.message}. Save it as UTF-8.`);
  }
}

function create(file: string): void {
  const lines = [
    `STATEHOUSE_CREDENTIALS=admin:operator:${randomBytes(24).toString('hex')}`,
    `STATEHOUSE_ENCRYPTION_KEY=${randomBytes(32).toString('base64')}`,
  ];
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `${lines.join('\n')}\n`, { mode: 0o600, flag: 'wx' });
}
