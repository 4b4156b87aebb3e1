import { z } from 'zod';
import { listText, readEnv, SettingsError } from '../../base/env.js';

export interface OidcSettings {
  readonly issuers: readonly string[];
  readonly audiences: readonly string[];
  /** A claim's name, or a path to it with dots. */
  readonly rolesClaim: string;
}

/** Whoever could change an issuer's keys on their way could sign any token. */
export const protectedUrl = z
  .string()
  .refine(
    (text) =>
      URL.canParse(text) &&
      /^(https:\/\/|http:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(\/|$))/i.test(text),
    'must be an https URL',
  );

export function readOidcSettings(env: NodeJS.ProcessEnv): OidcSettings | undefined {
  const {
    STATEHOUSE_OIDC_ISSUER: issuers,
    STATEHOUSE_OIDC_AUDIENCE: audiences,
    STATEHOUSE_OIDC_ROLES_CLAIM: rolesClaim,
  } = readEnv(env, {
    STATEHOUSE_OIDC_ISSUER: listText.pipe(z.array(protectedUrl)).default([]),
    STATEHOUSE_OIDC_AUDIENCE: listText.default([]),
    STATEHOUSE_OIDC_ROLES_CLAIM: z.string().optional(),
  });
  if (issuers.length + audiences.length === 0 && rolesClaim === undefined) return undefined;
  if (issuers.length === 0 || audiences.length === 0)
    throw new SettingsError('Tokens need both STATEHOUSE_OIDC_ISSUER and STATEHOUSE_OIDC_AUDIENCE.');
  return { issuers, audiences, rolesClaim: rolesClaim ?? 'roles' };
}
