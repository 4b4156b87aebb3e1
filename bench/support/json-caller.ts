import { Pool } from 'undici';

export interface JsonCaller {
  /** Gives the parsed answer. Throws unless the status is 200 or 201. */
  call<Answer>(method: 'GET' | 'PUT' | 'POST', path: string, body?: unknown): Promise<Answer>;
  close(): Promise<void>;
}

export function jsonCaller(url: string): JsonCaller {
  const pool = new Pool(url);
  return {
    async call(method, path, body) {
      const headers = { 'content-type': 'application/json' };
      const answer = await pool.request({ method, path, headers, body: JSON.stringify(body) });
      const text = await answer.body.text();
      if (answer.statusCode > 201) throw new Error(`${method} ${path} gave ${answer.statusCode}: ${text}`);
      return JSON.parse(text);
    },
    close: () => pool.destroy(),
  };
}
