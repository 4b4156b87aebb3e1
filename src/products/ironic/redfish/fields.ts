import { z } from 'zod';

const MAX_TEXT_LENGTH = 8192;
const MAX_LINK_LENGTH = 512;

// Firmware omits fields, nulls them and gets their types wrong, so a field that does not fit is absent.
export const maybe = <T extends z.ZodType>(schema: T) => schema.optional().catch(undefined);
export const part = <T extends z.ZodRawShape>(shape: T) => maybe(z.object(shape));
export const list = <T extends z.ZodType>(item: T) =>
  z.preprocess(
    (value) => [value ?? []].flat(),
    z.array(maybe(item)).transform((items) => items.filter((entry) => entry !== undefined)),
  );

export const text = maybe(z.string().trim().min(1).max(MAX_TEXT_LENGTH));
export const count = maybe(z.coerce.number().positive());
export const flag = maybe(z.boolean());
export const names = maybe(z.array(z.string()).min(1));
export const path = z
  .object({ '@odata.id': z.string().min(1).max(MAX_LINK_LENGTH) })
  .transform((value) => value['@odata.id']);
export const link = maybe(path);
export const status = part({ State: text, Health: text });
export const number = maybe(z.number());
export const action = part({ target: text });
