export type { MachineView } from '../definitions/document.js';
export type { BulkResult } from '../features/machines/bulk-schemas.js';
export type { MachineSummary, PauseView, VersionView } from '../features/machines/machine-schemas.js';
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
export type { MachineClient } from './machine-client.js';
export type { MigrationResult } from './migration.js';
export type {
  BulkOptions,
  FeedOptions,
  InstanceFilter,
  InstanceOf,
  MigrationOptions,
  NewInstance,
  PublicEvent,
  WriteOptions,
} from './types.js';
