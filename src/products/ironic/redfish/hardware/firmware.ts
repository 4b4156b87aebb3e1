import { unescape as unescapeUrl } from 'node:querystring';
import { z } from 'zod';
import type { Connection } from '../connection.js';
import { BmcError } from '../errors.js';
import { flag, names, part, text } from '../fields.js';
import { readAdapters } from '../interfaces.js';
import type { Reply } from '../reply.js';
import { actionInfo, lastSegment } from '../resources.js';
import { done, type Progress, type StepResult } from '../step.js';
import { readManagers, readSystem } from '../system.js';
import { type Change, type JobContext, type Outcome, runJob } from './job.js';

export interface FirmwareImage {
  /** `bios`, `bmc`, or `nic:` and an adapter's serial number or id. */
  readonly component: string;
  readonly url: string;
  /** As the BMC will report it. */
  readonly version?: string;
}

export type Versions = Readonly<Record<string, string>>;

const updateService = z.object({
  ServiceEnabled: flag,
  Actions: part({
    '#UpdateService.SimpleUpdate': part({
      target: text,
      'TransferProtocol@Redfish.AllowableValues': names,
      '@Redfish.ActionInfo': text,
    }),
  }),
});

/** By component. */
export async function readVersions(bmc: Connection): Promise<Versions> {
  const system = await readSystem(bmc);
  const [manager] = await readManagers(bmc, system);
  const nics = (await readAdapters(bmc, system)).map(({ path, body }) => [
    `nic:${body.SerialNumber ?? body.Id ?? lastSegment(path)}`,
    body.Controllers.find((each) => each.FirmwarePackageVersion)?.FirmwarePackageVersion,
  ]);
  const all = [['bios', system.body.BiosVersion], ['bmc', manager?.body.FirmwareVersion], ...nics];
  return Object.fromEntries(all.filter(([, version]) => version !== undefined));
}

const protocolOf = (url: string): string => url.replace(/:.*/s, '').toUpperCase().replace('SMB', 'CIFS');

/** Where to send the image. Throws if the BMC could not take it. */
export async function updateTargetFor(bmc: Connection, { component, url }: FirmwareImage): Promise<string> {
  const refuse = (cause: string): never => {
    throw new BmcError('unsupported', cause);
  };
  const service = (await bmc.find((await bmc.root()).UpdateService, updateService))?.body;
  const action = service?.Actions?.['#UpdateService.SimpleUpdate'];
  if (!action?.target)
    return refuse('The BMC does not offer SimpleUpdate, which fetches firmware from a URL');
  if (service?.ServiceEnabled === false) refuse("The BMC's update service is switched off");

  const info = await bmc.find(action['@Redfish.ActionInfo'], actionInfo);
  const protocols =
    action['TransferProtocol@Redfish.AllowableValues'] ??
    info?.body.Parameters.find(({ Name }) => Name === 'TransferProtocol')?.AllowableValues;
  if (protocols?.includes(protocolOf(url)) === false)
    refuse(`The BMC fetches firmware by ${protocols.join(', ')}, and not by ${protocolOf(url)}`);
  const components = Object.keys(await readVersions(bmc));
  if (!components.includes(component))
    refuse(`The BMC shows no firmware for ${component}. It shows ${components.join(', ') || 'none'}`);
  return action.target;
}

/** `wasFlashed`: this URL gave the component the version that it has. */
export async function updateFirmware(
  bmc: Connection,
  image: FirmwareImage,
  wasFlashed: boolean,
  context: JobContext,
  state: Progress,
): Promise<StepResult> {
  const { component, url, version } = image;
  if (URL.canParse(url)) bmc.mask(unescapeUrl(new URL(url).password));
  const isBegun = state.job ?? (await context.journal.read(component));
  if (!isBegun && version !== undefined && (await readVersions(bmc))[component] === version)
    return done(`${component} is at ${version} already`);
  const change: Change = {
    name: component,
    what: `to update the firmware of ${component}`,
    restart: component === 'bmc' ? 'never' : 'always',
    isFlash: true,
    // A BMC may show its new version just before it restarts.
    steadyFor: 1 / 60,
    versions: () => readVersions(bmc),
    send: () => sendUpdate(bmc, image),
    outcome: async ({ versions = {} }, isCompleted) =>
      judge(
        image,
        versions,
        await readVersions(bmc),
        isCompleted && (wasFlashed || namesVersion(url, versions, component)),
        isCompleted,
      ),
  };
  return runJob(bmc, change, context, state);
}

async function sendUpdate(bmc: Connection, image: FirmwareImage): Promise<Reply> {
  const target = await updateTargetFor(bmc, image);
  const isShared = (await bmc.members((await bmc.root()).Systems)).length > 1 && image.component !== 'bmc';
  const body = { ImageURI: image.url, ...(isShared && { Targets: [bmc.systemPath] }) };
  const reply = await bmc.post(target, body);
  if (reply.status !== 400 || !reply.mentions('TransferProtocol')) return reply;
  return bmc.post(target, { ...body, TransferProtocol: protocolOf(image.url) });
}

const isSameKind = (one: string, other: string): boolean => one.slice(0, 4) === other.slice(0, 4);

/** Whether the file's name holds the component's whole version, and that of no other kind of component, which it might be for. */
function namesVersion(url: string, versions: Versions, component: string): boolean {
  const numbers: string[] = lastSegment(url.replace(/[?#].*/s, '')).match(/\d+(\.\d+)+/g) ?? [];
  const named = Object.keys(versions).filter((name) => numbers.includes(versions[name] ?? ''));
  return named.includes(component) && named.every((name) => isSameKind(name, component));
}

function judge(
  { component, version }: FirmwareImage,
  before: Versions,
  after: Versions,
  mayStay: boolean,
  isCompleted: boolean,
): Outcome {
  const [was, is] = [before[component], after[component]];
  if (is === undefined) return { isDone: false, seen: `the BMC shows no version for ${component}` };
  if (is !== was && is === (version ?? is))
    return { isDone: true, note: `${component} went from ${was} to ${is}` };
  if (is !== was)
    return {
      isDone: false,
      isWrong: true,
      seen: `${component} went from ${was} to ${is}, and not to ${version}`,
    };
  const other = Object.keys(before).find((name) => (after[name] ?? before[name]) !== before[name]);
  // The adapters of one model share an image, and change one after another.
  if (other && isCompleted && !isSameKind(other, component))
    return {
      isDone: false,
      isWrong: true,
      seen: `The image was not for ${component}: ${other} went from ${before[other]} to ${after[other]}`,
    };
  if (mayStay && version === undefined)
    return { isDone: true, note: `${component} had this version already, ${is}` };
  return {
    isDone: false,
    seen: `${component} is still at ${is}. If the image has that version, say so with "version"`,
  };
}
