import { quote } from '../base/text.js';
import type { Machine } from '../core/index.js';
import { placed } from '../definitions/places.js';
import { fromEnvironment } from '../definitions/webhooks/variables.js';
import { connectWebhooks } from '../definitions/webhooks/webhook.js';
import type { Services } from '../kit/services.js';

/** Stores JSON or YAML as `PUT` would, so that editing the file makes a new version and live instances keep theirs. */
export async function defineFromFile(
  file: string,
  { machines, env, outbound, log }: Services,
): Promise<void> {
  const { readMachineFile } = await import('../definitions/machine-file.js');
  const reading = await readMachineFile(file, {
    variables: fromEnvironment(env),
    earlier: new Map(),
    outbound,
  });
  const { machine, outcome, tightened } = await machines.defineFromFile(reading.machine.name, reading.file);
  if (outcome === 'changed')
    log.info('The file has changed. Live instances keep their version until you migrate them', {
      file,
      machine: machine.name,
      version: machine.version,
    });
  if (tightened.length === 0) return;
  log.warn(
    'In new instances these events may only add fields. List those that they may change under "accepts"',
    {
      file,
      machine: machine.name,
      version: machine.version,
      events: tightened,
    },
  );
}

/** The machines of a module that the service is started with. */
export async function loadModule(file: string, services: Services): Promise<Machine[]> {
  const { isDefinitionError, MachineFileError, openMachineFile } = await import(
    '../definitions/machine-file.js'
  );
  const found = await openMachineFile(file);
  for (const { machine, locate } of found) {
    await refuseStoredVersion(services, machine, file);
    try {
      connectWebhooks(machine, services);
    } catch (error) {
      throw isDefinitionError(error) ? new MachineFileError(file, placed(error.faults, locate)) : error;
    }
  }
  return found.map(({ machine }) => machine);
}

/** Code with the number of a stored version would take over that version's instances. */
async function refuseStoredVersion(
  { machines }: Services,
  { name, version }: Machine,
  file: string,
): Promise<void> {
  const stored = (await machines.find(name))?.version ?? 0;
  if (version > stored) return;
  throw new Error(
    `${file} defines version ${version} of ${quote(name)}, but the service has stored that machine up to version ${stored}. Give it another name, or "version: ${stored + 1}" to take over from there.`,
  );
}
