import { describe } from 'vitest';
import { feedContract } from './feed.contract.js';
import { indexContract } from './index.contract.js';
import { recordsContract } from './records.contract.js';
import type { OpenStores } from './samples.js';

/** What every store must do. */
export function storeContract(open: OpenStores): void {
  describe('the index', () => indexContract(open));
  describe('history, the feed and expiry', () => feedContract(open));
  describe('records', () => recordsContract(open));
}
