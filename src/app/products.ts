import { Hono } from 'hono';
import { z } from 'zod';
import { readEnv, SettingsError } from '../base/env.js';
import { Problem } from '../base/problem.js';
import { quote } from '../base/text.js';
import type { Feature, Product } from '../kit/feature.js';
import type { ApiEnv } from '../kit/http/context.js';
import type { Services } from '../kit/services.js';
import { ironic } from '../products/ironic/product.js';
import { yarn } from '../products/yarn/product.js';

export const PRODUCTS: readonly Product[] = [ironic, yarn];

const NAMES = PRODUCTS.map(({ name }) => name);

const productNames = z.string().transform((text, context): string[] => {
  const names = text.toLowerCase().match(/[^\s,;]+/g) ?? [text];
  if (names.length === 1 && names[0] === 'none') return [];
  for (const name of names.filter((each) => !NAMES.includes(each)))
    context.addIssue(
      `${quote(name)} is not a product. List any of ${NAMES.join(', ')}, or give "none" alone`,
    );
  return names;
});

/** The features of the products that are on, and a stand-in for each that is off. */
export function productFeatures(env: NodeJS.ProcessEnv): Feature[] {
  try {
    const { STATEHOUSE_PRODUCTS: on } = readEnv(env, { STATEHOUSE_PRODUCTS: productNames.default(NAMES) });
    return PRODUCTS.flatMap((product) => (on.includes(product.name) ? product.features : standIn(product)));
  } catch (error) {
    // Thrown while functions are being registered, it would leave Azure no function to report it with.
    return [{ check: () => Promise.reject(error) }];
  }
}

function standIn(product: Product): Feature {
  const isOff = `${quote(product.name)}, which STATEHOUSE_PRODUCTS has switched off`;
  return {
    // Otherwise a user's machine could take a name, and lose its instances when the product comes back.
    machines({ machines }): [] {
      for (const name of [...product.machines, ...product.bookkeeping])
        machines.reserve(name, `belongs to the product ${isOff}`);
      return [];
    },
    check: (services) => refuseIfInUse(product, services),
    routes: () =>
      new Hono<ApiEnv>().use((c, next) => {
        if (!product.paths.test(c.req.path)) return next();
        throw new Problem(404, 'no-route', `${quote(c.req.path)} belongs to the product ${isOff}.`);
      }),
  };
}

async function refuseIfInUse({ name, machines, howToDelete }: Product, { store }: Services): Promise<void> {
  const found: string[] = [];
  for (const machine of machines) {
    const count = [...(await store.countByState(machine)).values()].reduce((sum, each) => sum + each, 0);
    if (count > 0) found.push(`${count} of ${machine}`);
  }
  if (found.length === 0) return;
  throw new SettingsError(
    `STATEHOUSE_PRODUCTS leaves out ${quote(name)}, which still has instances: ${found.join(', ')}. ` +
      `Their timeouts and hooks would stop. Add ${name} to the setting, and delete them before you switch it off. ` +
      howToDelete,
  );
}
