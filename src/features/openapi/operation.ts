import type { z } from 'zod';

/** One route, described by the schemas that it reads and writes with. */
export interface Operation {
  readonly id: string;
  /** Such as `GET /api/machines/{machine}`. */
  readonly route: string;
  readonly summary: string;
  readonly query?: z.ZodObject;
  readonly headers?: readonly (keyof typeof HEADERS)[];
  readonly body?: z.ZodType;
  /** Default: JSON. */
  readonly bodyTypes?: readonly string[];
  /** By status: a schema of JSON, or the media types of text. Every route may also give a problem document. */
  readonly answers: Readonly<Record<number, z.ZodType | readonly string[]>>;
}

export const HEADERS = {
  'Idempotency-Key': 'For seven days, a repeat with the same key gets the first answer and has no effect.',
  'If-Match': 'Refuse with 412 unless the instance is at this version.',
  Prefer: '`respond-async` answers 202 as soon as the event is durably queued.',
} as const;
