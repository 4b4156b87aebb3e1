import type { Fault } from '../../base/faults.js';
import type { Endpoint } from '../../net/webhook-endpoint.js';

const VARIABLE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** Gives a variable's value, or a fault. With neither, the field that uses the variable is left unchecked. */
export type Variables = (name: string) => { value?: string; fault?: string };

export const fromEnvironment =
  (env: NodeJS.ProcessEnv): Variables =>
  (name) => ({ value: env[name]?.trim() || undefined, fault: `needs the environment variable ${name}` });

/** For checks and tests, which make no calls and so need no values. */
export const leftOpen: Variables = () => ({});

/**
 * For definitions sent over HTTP.
 * A caller could otherwise have the service's environment posted to any URL.
 */
export const refused: Variables = (name) => ({
  fault: `holds \${${name}}, which "statehouse define" fills in; over HTTP, give the value itself`,
});

/** Replaces `${NAME}` and `${NAME:-default}`. A field that cannot be filled in is left out. */
export function fillIn(
  endpoint: Partial<Endpoint>,
  variables: Variables,
  faults: Fault[],
): Partial<Endpoint> {
  const fill = (path: string[], text: string | undefined): string | undefined => {
    let isWhole = true;
    const filled = text?.replace(VARIABLE, (_match, name: string, fallback: string | undefined) => {
      const { value = fallback, fault } = variables(name);
      if (value === undefined && fault) faults.push({ path, message: fault });
      isWhole &&= value !== undefined;
      return value ?? '';
    });
    return isWhole ? filled : undefined;
  };
  const headers = Object.entries(endpoint.headers ?? {});
  return {
    url: fill(['url'], endpoint.url),
    secret: fill(['secret'], endpoint.secret),
    headers: Object.fromEntries(headers.map(([name, value]) => [name, fill(['headers', name], value) ?? ''])),
  };
}
