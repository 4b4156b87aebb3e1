import { z } from 'zod';
import { type Outbound, OutboundError, type OutboundResponse } from '../../../kit/index.js';
import { hideUrlSecrets } from '../redfish/index.js';

export class AgentError extends Error {
  constructor(
    message: string,
    /** Whether the same call may succeed later. */
    readonly transient = false,
  ) {
    super(message);
  }
}

const command = z.object({
  command_name: z.string(),
  command_status: z.string(),
  command_result: z.unknown().optional(),
  command_error: z.unknown().optional(),
});
export type AgentCommand = z.output<typeof command>;

const commandList = z.object({ commands: z.array(command) });

export interface AgentOptions {
  readonly outbound: Outbound;
  readonly url: string;
  readonly token: string;
  /** The certificate from its heartbeat. Without one, the system's CAs are used. */
  readonly certificate?: string;
  readonly signal: AbortSignal;
  readonly beforeWrite: () => Promise<void>;
}

const MAX_ANSWER_BYTES = 8 * 1024 * 1024;
const MAX_ERROR_LENGTH = 1500;

/** The command API of ironic-python-agent. */
export class AgentClient {
  constructor(private readonly options: AgentOptions) {}

  /** Every command since the agent booted that has this name, oldest first. */
  async commandsNamed(fullName: string): Promise<AgentCommand[]> {
    const { commands } = await this.#call(commandList, {});
    // A listed name lacks its extension, unless the command was refused before it started.
    return commands.filter(({ command_name: name }) => name === fullName || fullName.endsWith(`.${name}`));
  }

  /** Starts a command without waiting for it. */
  start(name: string, params: object): Promise<AgentCommand> {
    return this.#call(command, { wait: 'false' }, { name, params });
  }

  /** Runs a quick command, and gives its result. */
  async run(name: string, params: object): Promise<unknown> {
    const result = await this.#call(command, { wait: 'true' }, { name, params });
    if (result.command_status !== 'SUCCEEDED') throw failureOf(result);
    return result.command_result;
  }

  async #call<Schema extends z.ZodType>(
    schema: Schema,
    query: object,
    body?: object,
  ): Promise<z.output<Schema>> {
    const { status, text } = await this.#request(query, body);
    const answer = parseJson(text);
    if (status >= 300) {
      // 409: it is still busy with another command.
      throw new AgentError(
        `The agent answered ${status}: ${explain(answer ?? text)}`,
        status === 409 || status >= 500,
      );
    }
    const parsed = schema.safeParse(answer);
    if (!parsed.success) throw new AgentError("The answer at the agent's address is not from an agent");
    return parsed.data;
  }

  async #request(query: object, body: object | undefined): Promise<OutboundResponse> {
    const { outbound, url, token, certificate, signal, beforeWrite } = this.options;
    try {
      return await outbound.request({
        url: `${url.replace(/\/+$/, '')}/v1/commands/?${new URLSearchParams({ ...query, agent_token: token })}`,
        ...(body && { method: 'POST', body: JSON.stringify(body), beforeSend: beforeWrite }),
        headers: { accept: 'application/json', ...(body && { 'content-type': 'application/json' }) },
        tls: certificate === undefined ? undefined : { pinned: certificate },
        timeoutMs: 60_000,
        maxBytes: MAX_ANSWER_BYTES,
        maxRedirects: 0,
        signal,
      });
    } catch (error) {
      if (!(error instanceof OutboundError)) throw error;
      throw new AgentError(`The agent is unreachable: ${error.message}`, error.transient);
    }
  }
}

export function failureOf({ command_error, command_status }: AgentCommand): AgentError {
  return new AgentError(`The agent reported: ${explain(command_error ?? command_status)}`);
}

const errorFields = z.object({ type: z.string(), message: z.string(), details: z.string() }).partial();

function explain(error: unknown): string {
  const { type, message, details } = errorFields.safeParse(error).data ?? {};
  const text = [type, details ?? message].filter(Boolean).join(': ');
  return hideUrlSecrets(text || (typeof error === 'string' ? error : JSON.stringify(error))).slice(
    0,
    MAX_ERROR_LENGTH,
  );
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
