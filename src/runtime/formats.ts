import { z } from 'zod';
import { entityFormat } from '../store/migrations/entities.js';

/** The `format` of an entity's state, an index row or a verdict, once it has been migrated. */
export const currentFormat = z.number().refine((format) => format === entityFormat());
