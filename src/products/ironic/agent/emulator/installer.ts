import { Caller } from './caller.js';

/** An operating system's installer, with the script that reports to the service. */
export class EmulatedInstaller extends Caller {
  report(status: 'start' | 'end' | 'error', message?: string): Promise<number> {
    return this.beat({ agent_status: status, agent_status_message: message });
  }

  /** Looks the node up, reports `start`, and reports `end` once `install` has resolved. */
  async run(install: () => Promise<unknown> = async () => {}): Promise<void> {
    await this.lookup();
    await this.report('start');
    await install();
    await this.report('end');
  }
}
