import { styleText } from 'node:util';
import type { Connection, HistoryView } from '../../../../client/index.js';
import { NODE_MACHINE } from '../../node/data.js';
import type { BmcRequest } from '../../redfish/emulator/index.js';

type Style = 'bold' | 'dim' | 'cyan' | 'green' | 'red' | 'yellow';

export function styled(style: Style, text: string): string {
  return process.stdout.isTTY && !process.env.NO_COLOR ? styleText(style, text) : text;
}

/** Prints one node's history and its BMC's requests, merged in the order that they happened. */
export class Narrator {
  readonly #began = Date.now();
  #printed = 0;
  #reads = 0;
  #turn: Promise<void> = Promise.resolve();

  constructor(
    private readonly connection: Connection,
    private readonly node: { readonly uuid: string; readonly name: string },
    private readonly showsReads: boolean,
  ) {}

  bmcRequest({ method, path, body, status }: BmcRequest): void {
    const at = Date.now();
    const call = `${method} ${path.replace(/^\/redfish\/v1\/?/, '/')}`;
    const printing = this.#after(at, () => {
      if (method === 'GET' && !this.showsReads) this.#reads++;
      else this.#print(at, 'BMC', `${styled('cyan', call)} ${styled('dim', `${summary(body)}${status}`)}`);
    });
    // If the service cannot be read, the next `catchUp` says so.
    printing.catch(() => {});
  }

  /** Prints the history rows that are new. */
  catchUp(): Promise<void> {
    return this.#after(Date.now(), () => {});
  }

  /** A row is stored before the BMC call that follows from it, so reading first keeps the order. */
  #after(time: number, then: () => void): Promise<void> {
    const path = `/api/machines/${NODE_MACHINE}/instances/${this.node.uuid}/history`;
    const turn = this.#turn.then(async () => {
      const query = this.#printed > 0 ? { cursor: this.#printed } : {};
      const { items } = await this.connection.request<{ items: HistoryView[] }>('GET', path, { query });
      for (const row of items) if (Date.parse(row.at) <= time) this.#printRow(row);
      then();
    });
    this.#turn = turn.catch(() => {});
    return turn;
  }

  #printRow({ version, at, from, to, by, note, error }: HistoryView): void {
    const time = Date.parse(at);
    this.#printed = version;
    if (from !== to) {
      const move = `${from === null ? '' : `${from} -> `}${to}`;
      this.#print(time, 'state', styled('bold', styled(error ? 'red' : 'green', move)));
    }
    if (error) this.#print(time, 'error', styled('red', error));
    if (!note || from !== to) return;
    const reads = this.#reads > 0 ? styled('dim', ` (${this.#reads} BMC reads)`) : '';
    if (by === 'agent') this.#print(time, 'server', styled('yellow', note));
    else if (note.startsWith('Done: ')) {
      this.#print(time, 'done', note.slice('Done: '.length) + reads);
      this.#reads = 0;
    }
  }

  #print(at: number, source: string, text: string): void {
    const seconds = (Math.max(at - this.#began, 0) / 1000).toFixed(1).padStart(5);
    console.log(`${styled('dim', `${seconds}s`)}  ${this.node.name}  ${source.padEnd(6)}  ${text}`);
  }
}

/** The values in a request's body, which say more than their long names. */
function summary(body: unknown): string {
  if (typeof body === 'string') return `${body} `;
  return typeof body === 'object' && body !== null ? Object.values(body).map(summary).join('') : '';
}
