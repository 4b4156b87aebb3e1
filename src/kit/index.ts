// `statehouse/kit`: what a feature is written with. docs/kit.md describes it.

export { Hono } from 'hono';
export { type BackoffPolicy, backoff } from '../base/backoff.js';
export { durationText, listText, readEnv } from '../base/env.js';
export { messageOf } from '../base/errors.js';
export { faultsOf, formatFault } from '../base/faults.js';
export { INEXACT_NUMBER, inexactNumberIn, isExact, parseUnrounded } from '../base/json.js';
export { MAX_PAGE_BYTES, MAX_PAGE_SIZE, MAX_WAIT_SECONDS } from '../base/limits.js';
export type { Logger } from '../base/log.js';
export { Problem, tryLater } from '../base/problem.js';
export { isSealed, MASK, MissingKeyError, maskSealed, type Secrets } from '../base/secrets.js';
export { quote } from '../base/text.js';
export { withinTime } from '../base/time-limit.js';
export {
  basicAuthorization,
  createOutbound,
  type Outbound,
  OutboundError,
  type OutboundResponse,
  retryAfterMs,
  type TlsOptions,
} from '../net/index.js';
export { addressSchema, digest } from '../runtime/address.js';
export { etagOf, type Instance } from '../runtime/instance.js';
export type { InstanceReader } from '../runtime/instance-reader.js';
export type { Instances, OutgoingEvent } from '../runtime/instances.js';
export { pauseOf } from '../runtime/pauses.js';
export { type RequestOptions, StillPending } from '../runtime/request-sender.js';
export type { Files } from '../store/files/files.js';
export { passOverRecords } from '../store/passes.js';
export { scanRecords } from '../store/scan.js';
export { type HistoryRow, type InstanceQuery, StoreUnavailableError } from '../store/store.js';
export { readStored } from '../store/stored-value.js';
export type { DashboardFiles } from './dashboard-files.js';
export type { Feature, Product, Schedule } from './feature.js';
export { type ApiContext, type ApiEnv, callerOf } from './http/context.js';
export type { ErrorFormat } from './http/errors.js';
export { parseInput, readBody, readJson, readQuery, requireBody } from './http/input.js';
export { masked } from './http/json-answer.js';
export { type Route, route } from './http/route.js';
export { conditionalCallerOf } from './http/write-headers.js';
export { type AccessRule, mayReach } from './roles.js';
export type { Services } from './services.js';
