export type { MachineView } from '../definitions/document.js';
export type { BroadcastResult } from '../features/machines/broadcast-schemas.js';
export type { MachineSummary, VersionView } from '../features/machines/machine-schemas.js';
export type { HistoryView } from '../features/machines/schemas.js';
export type {
  ChangeEvent,
  ChangeView,
  FeedView,
  SubscriptionBody,
  SubscriptionView,
} from '../features/subscriptions/schemas.js';
export {
  type Client,
  createClient,
  type DefinedMachine,
  type WatchOptions,
} from './client.js';
export {
  type CallOptions,
  Connection,
  type ConnectionOptions,
  connectionFromEnv,
  type HttpAnswer,
} from './connection.js';
export { ApiError, ArgumentError, ConnectionError, errorFromAnswer, WaitTimeoutError } from './errors.js';
export type { MachineClient, SendAllOptions } from './machine-client.js';
export type { MigrationResult } from './migration.js';
export type {
  FeedOptions,
  InstanceFilter,
  InstanceOf,
  MigrationOptions,
  NewInstance,
  PublicEvent,
  WriteOptions,
} from './types.js';
