export const CLIENTS = 20;

export interface Throughput {
  perSecond: number;
  p50: number;
  p99: number;
}

export function percentile(samples: readonly number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * samples.length) - 1)] ?? Number.NaN;
}

/** Has `clients` callers each repeat `call`, with a rising number, for as long as `goesOn` says. */
export async function drive(
  clients: number,
  goesOn: (turn: number) => boolean,
  call: (turn: number) => Promise<unknown>,
): Promise<Throughput> {
  const latencies: number[] = [];
  const began = performance.now();
  let turn = 0;
  await Promise.all(
    Array.from({ length: clients }, async () => {
      while (goesOn(turn)) {
        const sent = performance.now();
        await call(turn++);
        latencies.push(performance.now() - sent);
      }
    }),
  );
  return {
    perSecond: (latencies.length * 1000) / (performance.now() - began),
    p50: percentile(latencies, 0.5),
    p99: percentile(latencies, 0.99),
  };
}

export function forTurns(count: number): (turn: number) => boolean {
  return (turn) => turn < count;
}

export function forSeconds(seconds: number): () => boolean {
  const end = performance.now() + seconds * 1000;
  return () => performance.now() < end;
}

export const times = (ratio: number): string => `${ratio.toFixed(1)} times`;
