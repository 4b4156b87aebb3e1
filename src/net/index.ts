export { createAddressRule } from './address-rule.js';
export { OutboundError } from './errors.js';
export { basicAuthorization, createOutbound } from './outbound.js';
export { retryAfterMs } from './retry-after.js';
export type { Outbound, OutboundRequest, OutboundResponse, TlsOptions } from './types.js';
