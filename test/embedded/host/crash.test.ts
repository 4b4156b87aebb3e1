import { test } from 'vitest';
import { killUnderLoad } from '../../support/host/ledger.js';

test('kill -9 under load keeps each acknowledged event exactly once', () => killUnderLoad(1));
