import {
  createRemoteJWKSet,
  decodeJwt,
  errors,
  type JWTPayload,
  type JWTVerifyGetKey,
  jwtVerify,
} from 'jose';
import { z } from 'zod';
import { messageOf } from '../../base/errors.js';
import { tryLater } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { grantIn, type Identity } from './credentials.js';
import { type OidcSettings, protectedUrl } from './oidc-settings.js';

const DISCOVERY_TIMEOUT_MS = 5000;
const CLOCK_TOLERANCE_SECONDS = 30;
/** The first that a token has is its name in the history. An application's token has only `sub`. */
const NAME_CLAIMS = ['preferred_username', 'upn', 'sub'];

const discoverySchema = z.object({ issuer: z.string(), jwks_uri: protectedUrl });
const rolesSchema = z
  .union([z.array(z.unknown()), z.string().transform((text) => text.split(' '))])
  .catch([]);

/** Gives a token's identity, or why it is not accepted. Throws a 503 `Problem` if the issuer's keys cannot be had. */
export type TokenCheck = (token: string) => Promise<Identity | string>;

export function tokenCheck({ issuers, audiences, rolesClaim }: OidcSettings): TokenCheck {
  const discovered = new Map<string, Promise<JWTVerifyGetKey>>();
  const keysOf = (issuer: string): Promise<JWTVerifyGetKey> => {
    const keys = discovered.get(issuer) ?? discover(issuer);
    discovered.set(issuer, keys);
    keys.catch(() => discovered.delete(issuer));
    return keys;
  };

  return async (token) => {
    try {
      const { iss } = decodeJwt(token);
      // Only an issuer of the settings is ever called.
      const issuer = issuers.find((each) => withoutSlash(each) === withoutSlash(String(iss)));
      if (!issuer) return `Its issuer, ${quote(String(iss))}, is not in STATEHOUSE_OIDC_ISSUER.`;
      const { payload } = await jwtVerify(token, await keysOf(issuer), {
        audience: [...audiences],
        requiredClaims: ['exp', 'sub'],
        clockTolerance: CLOCK_TOLERANCE_SECONDS,
      });
      return identityOf(payload, rolesClaim);
    } catch (error) {
      return refusalFor(error);
    }
  };
}

async function discover(issuer: string): Promise<JWTVerifyGetKey> {
  const url = `${withoutSlash(issuer)}/.well-known/openid-configuration`;
  const response = await fetch(url, { redirect: 'error', signal: AbortSignal.timeout(DISCOVERY_TIMEOUT_MS) });
  const { data } = discoverySchema.safeParse(response.ok ? await response.json() : undefined);
  if (!data) throw new Error(`${url} answered ${response.status}, and named no keys at an https URL`);
  if (withoutSlash(data.issuer) !== withoutSlash(issuer))
    throw new Error(`${url} is for the issuer ${quote(data.issuer)}`);
  return createRemoteJWKSet(new URL(data.jwks_uri));
}

function identityOf(payload: JWTPayload, rolesClaim: string): Identity {
  const roles =
    payload[rolesClaim] ??
    rolesClaim.split('.').reduce<unknown>((value, name) => Object(value)[name], payload);
  return {
    name: String(
      NAME_CLAIMS.map((claim) => payload[claim]).find((value) => typeof value === 'string' && value !== ''),
    ),
    grants: rolesSchema.parse(roles).flatMap((role) => grantIn(String(role)) ?? []),
  };
}

function refusalFor(error: unknown): string {
  if (error instanceof errors.JWTExpired) return 'It has expired.';
  if (error instanceof errors.JWTClaimValidationFailed)
    return error.claim === 'aud'
      ? `Its audience, ${quote(String(error.payload.aud))}, is not in STATEHOUSE_OIDC_AUDIENCE.`
      : `Its claim ${quote(error.claim)} is missing, or is not valid now.`;
  const isOfIssuer = error instanceof errors.JWKSTimeout || error instanceof errors.JWKSInvalid;
  // A plain JOSEError is a bad answer to the request for the keys.
  if (error instanceof errors.JOSEError && error.code !== errors.JOSEError.code && !isOfIssuer)
    return 'It does not have the signature of its issuer.';
  throw tryLater(
    503,
    'unavailable',
    `The token cannot be checked, since its issuer's keys cannot be read: ${messageOf(error)}.`,
  );
}

function withoutSlash(url: string): string {
  return url.replace(/\/$/, '');
}
