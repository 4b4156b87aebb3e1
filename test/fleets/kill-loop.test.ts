import { test } from 'vitest';
import { killUnderLoad } from '../support/host/ledger.js';

const KILL_ROUNDS = Number(process.env.KILL_ROUNDS ?? 4);

test(`${KILL_ROUNDS} rounds of kill -9 under load keep each acknowledged event exactly once`, {
  timeout: 120_000 + KILL_ROUNDS * 30_000,
}, async ({ annotate }) => {
  await annotate(`${await killUnderLoad(KILL_ROUNDS)} events`);
});
