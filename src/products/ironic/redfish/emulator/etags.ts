import { createHash } from 'node:crypto';
import { type Answer, failure } from './answers.js';
import type { Document } from './documents.js';
import type { Quirk } from './quirks.js';
import type { BmcRequest } from './types.js';

const strongTag = (document: Document): string =>
  `"${createHash('sha256').update(JSON.stringify(document)).digest('hex').slice(0, 12)}"`;

export function withEtag(document: Document, { headers }: BmcRequest, quirks: Set<Quirk>): Answer {
  let etag = strongTag(document);
  if (quirks.has('etag-weak') || quirks.has('etag-weak-refused')) etag = `W/${etag}`;
  if (quirks.has('etag-weakened') && headers['accept-encoding'] !== 'identity') etag = 'W/"compressed"';
  if (quirks.has('etag-empty')) etag = '""';
  const inBody = quirks.has('etag-in-body') || '@odata.etag' in document;
  const body = inBody ? { ...document, '@odata.etag': etag } : document;
  return { status: 200, headers: quirks.has('etag-in-body') ? {} : { etag }, body };
}

export function checkEtag(
  document: Document,
  { headers }: BmcRequest,
  quirks: Set<Quirk>,
): Answer | undefined {
  const given = headers['if-match'];
  if (given === undefined) {
    return quirks.has('etag-required')
      ? failure(428, 'PreconditionRequired', 'If-Match is required.')
      : undefined;
  }
  const expected = `${quirks.has('etag-weak') ? 'W/' : ''}${strongTag(document)}`;
  if (given === expected && !quirks.has('etag-always-refused')) return undefined;
  return failure(412, 'PreconditionFailed', 'The ETag does not match.');
}
