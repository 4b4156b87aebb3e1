import { type Answer, failure } from './answers.js';
import type { Document } from './documents.js';
import type { Quirk } from './quirks.js';
import type { BmcRequest, RequestKind, RequestMatch } from './types.js';

const RESETS = new Map<unknown, RequestKind>([
  ['On', 'power-on'],
  ['ForceOn', 'power-on'],
  ['ForceOff', 'power-off'],
  ['GracefulShutdown', 'soft-off'],
  ['Nmi', 'nmi'],
]);

export function kindOf(method: string, path: string, body: Document | undefined): RequestKind {
  if (method === 'GET') return 'read';
  if (path.includes('/Sessions')) return method === 'POST' ? 'login' : 'logout';
  if (body?.ResetType) return RESETS.get(body.ResetType) ?? 'restart';
  if (path.includes('EjectMedia') || body?.Image === null) return 'eject';
  if (body?.Image) return 'insert';
  if (/\/Bios\b/i.test(path)) return 'bios';
  if (path.includes('/Volumes')) return method === 'POST' ? 'create-volume' : 'delete-volume';
  if (body?.ImageURI) return 'update';
  return body?.Boot ? 'boot' : 'other';
}

export function matches(request: BmcRequest, match: RequestMatch): boolean {
  if (typeof match === 'function') return match(request);
  if (match === 'write') return !['read', 'login', 'logout'].includes(request.kind);
  return match === 'any' || match === request.kind;
}

/** The quirks of a BMC's web server, which come before and after Redfish proper. */
export class Wire {
  #writes = 0;
  readonly #repliesLost = new Set<RequestKind>();

  constructor(private readonly quirks: Set<Quirk>) {}

  answer(request: BmcRequest, serve: () => Answer): Answer | 'drop' {
    const { headers, kind } = request;
    if (this.quirks.has('keep-alive-drops') && headers.connection !== 'close') return 'drop';
    const early = this.#turnAway(request);
    if (early) return early;
    const answer = serve();
    if (this.quirks.has('lost-replies') && matches(request, 'write') && !this.#repliesLost.has(kind)) {
      this.#repliesLost.add(kind);
      return 'drop';
    }
    return this.quirks.has('odd-errors') ? oddly(answer) : answer;
  }

  #turnAway(request: BmcRequest): Answer | undefined {
    const [path = '', query] = request.path.split('?');
    if (this.quirks.has('slash-redirect') && !path.endsWith('/')) {
      return { status: 301, headers: { location: `${path}/${query ? `?${query}` : ''}` } };
    }
    if (this.quirks.has('identity-refused') && request.headers['accept-encoding'] === 'identity') {
      return { status: 406 };
    }
    if (!matches(request, 'write') || this.#writes++ > 0) return undefined;
    if (this.quirks.has('busy-500')) return failure(500, 'SYS518', 'Data sources are not ready.');
    if (!this.quirks.has('busy')) return undefined;
    return {
      ...failure(503, 'ServiceTemporarilyUnavailable', 'Try again shortly.'),
      headers: { 'retry-after': '2' },
    };
  }
}

function oddly(answer: Answer): Answer {
  const [details] = answer.body?.error?.['@Message.ExtendedInfo'] ?? [];
  if (!details && answer.status !== 204) return answer;
  const info = {
    MessageID: details?.MessageId.replace('Base.1.12', 'iLO.0.10') ?? 'Base.0.10.Success',
    MessageArgs: details?.MessageArgs,
  };
  const error = {
    code: 'iLO.0.10.ExtendedInfo',
    message: 'See ExtendedInfo.',
    '@Message.ExtendedInfo': info,
  };
  return { ...answer, status: details ? answer.status : 200, body: { error } };
}
