import pLimit from 'p-limit';
import { type HookOutcome, working } from '../../../index.js';
import { messageOf, OutboundError, type Services, withinTime } from '../../../kit/index.js';
import { hashOf, inspectionPath, newToken } from '../agent/token.js';
import { AgentIso } from '../boot/agent-iso.js';
import { download } from '../boot/download.js';
import { loaderFault } from '../boot/faults.js';
import { mediaFileName, mediaPath } from '../boot/routes.js';
import { bootSourceOf, hasNetworkData, ownArgumentsOf, type Setting } from '../boot/source.js';
import {
  type BootMedia,
  type MediaContents,
  PARTS,
  type Part,
  type StoredFile,
} from '../boot/stored-media.js';
import { kernelArguments } from '../drivers/agent-options.js';
import { keyOf, wantedBootMode } from '../drivers/options.js';
import { registerFile } from '../kept-files.js';
import type { WorkEvent } from '../node/event-names.js';
import type { Medium } from '../node/operation.js';
import { siteOf } from '../site.js';
import { finished, opened, TaskError, type Work } from './context.js';

/** Without the agent's logs, which can outgrow a request. The operator's arguments come later, and so win. */
const COLLECTORS = 'ipa-inspection-collectors=default';
const PATIENCE_MS = 20_000;
const UNCLAIMED_MS = 10 * 60_000;
const LINK_LIFE_MS = 6 * 86_400_000;
const ISOLINUX_BYTES = { least: 2048, most: 1024 * 1024 };

/** By the hook's run. A download may outlast a call, so later calls come back for it. */
const builds = new Map<string, Promise<BootMedia>>();
const uploads = pLimit(4);

/** Fetches the agent's files and makes the ISO's address. It only reads, so a failure leaves the server as it was. */
export async function buildMedia(work: Work, medium: Medium): Promise<HookOutcome<WorkEvent>> {
  const { runId } = work.hook;
  const building = builds.get(runId) ?? build(work, medium);
  const ended = building.then(
    () => true,
    () => true,
  );
  if (!builds.has(runId)) void ended.then(() => setTimeout(() => builds.delete(runId), UNCLAIMED_MS).unref());
  builds.set(runId, building);
  if (!(await withinTime(PATIENCE_MS, 'The build', ended).catch(() => false))) return working('1s');
  builds.delete(runId);
  return finished({ media: await building });
}

async function build(work: Work, medium: Medium): Promise<BootMedia> {
  const { services, hook } = work;
  const { id, data } = hook;
  const { boot, publicUrl, mediaUrl = publicUrl } = siteOf(services).settings;
  const parts = bootSourceOf(data, medium, boot)?.parts;
  if (!parts?.kernel || !parts.ramdisk || !publicUrl)
    throw new TaskError(
      `The kernel, the ramdisk or the service's URL is no longer set, or ${keyOf(medium)} has taken their place`,
    );
  const fault = loaderFault(parts, wantedBootMode(data) ?? data.boot_mode ?? 'uefi');
  if (fault) throw new TaskError(fault);

  const [key, token] = [newToken(), newToken()];
  const ours = `boot_method=vmedia ir_pub_id=${id} ipa-api-url=${publicUrl} ipa-agent-token=${token}`;
  const isInspection = data.operation?.kind === 'inspect';
  const callback = `ipa-inspection-callback-url=${publicUrl}${inspectionPath(id, token)}`;
  const { secrets } = services;
  const contents: MediaContents = {
    kernelArguments: secrets.seal(
      [
        ...(isInspection ? [COLLECTORS] : []),
        operatorsArguments(work),
        ours,
        ...(isInspection ? [callback] : []),
      ]
        .filter(Boolean)
        .join(' '),
    ),
    networkData: hasNetworkData(data) ? JSON.stringify(data.network_data) : undefined,
    files: {},
  };
  // The ramdisk is by far the largest, so a mistake in another shows before that is fetched.
  for (const part of [...PARTS.filter((name) => name !== 'ramdisk'), 'ramdisk'] as const) {
    const source = parts[part];
    if (source) contents.files[part] = await fetchPart(services, part, opened(source, hook.openSecret));
  }
  const url = (await upload(work, key, contents)) ?? `${mediaUrl}${mediaPath(id, key)}`;
  return {
    ...contents,
    url: secrets.seal(url),
    key: secrets.seal(key),
    token: secrets.seal(token),
    tokenHash: hashOf(token),
  };
}

function operatorsArguments({ services, hook }: Work): string {
  const { kernel_append_params: shared = '' } = siteOf(services).settings.boot;
  const own = ownArgumentsOf(hook.data);
  if (!own) return shared;
  const { data, error } = kernelArguments.safeParse(
    opened(own.value, hook.openSecret).replaceAll('%default%', () => shared),
  );
  if (error) throw new TaskError(`${own.name} ${error.issues[0]?.message}`);
  return data;
}

async function fetchPart(services: Services, part: Part, { name, value }: Setting): Promise<StoredFile> {
  if (!URL.canParse(value)) throw new TaskError(`${name} must be an http(s) URL`);
  const file = await download(services, value).catch((error: unknown) => {
    if (!(error instanceof OutboundError)) throw error;
    throw new TaskError(`${name} cannot be fetched: ${messageOf(error)}`, error.transient);
  });
  if (part === 'isolinux_bin' && (file.size < ISOLINUX_BYTES.least || file.size > ISOLINUX_BYTES.most))
    throw new TaskError(`${name} has ${file.size} bytes, so it is not isolinux.bin`);
  return file;
}

/** Undefined where the service serves the ISO itself. */
async function upload(
  { services, hook }: Work,
  key: string,
  contents: MediaContents,
): Promise<string | undefined> {
  const { files } = services;
  if (!files.link) return undefined;
  const name = `boot-media/${hook.id}/${mediaFileName(key)}`;
  await registerFile(services, name, {
    kind: 'media',
    node: hook.id,
    operation: hook.data.operation?.id ?? 0,
  });
  await uploads(async () => files.write(name, (await AgentIso.open(services, hook.id, contents)).read()));
  return files.link(name, Date.now() + LINK_LIFE_MS);
}
