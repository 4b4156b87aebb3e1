import { z } from 'zod';
import { machineFileSchema } from '../../definitions/fields.js';
import { placed } from '../../definitions/places.js';
import { childWarnings, warningsFor } from '../../definitions/warnings.js';
import { toDot, toMermaid, toSvg } from '../../diagrams/index.js';
import { callerOf, requireReach } from '../../kit/http/context.js';
import { readText } from '../../kit/http/input.js';
import { type Route, route } from '../../kit/http/route.js';
import { allPauses, endPause } from '../../runtime/pauses.js';
import { listedMachines, machineIn } from './lookup.js';
import {
  countsSchema,
  definedMachineSchema,
  graphQuery,
  machineSummarySchema,
  machineViewSchema,
  versionQuery,
  versionViewSchema,
} from './machine-schemas.js';
import { MACHINE } from './paths.js';
import { retentionWarnings } from './retention.js';
import { listOf } from './schemas.js';
import { pauseView } from './views.js';

const tag = 'Machines';

const GRAPHS = {
  svg: { draw: toSvg, type: 'image/svg+xml', charset: '' },
  dot: { draw: toDot, type: 'text/vnd.graphviz', charset: '; charset=utf-8' },
  mermaid: { draw: toMermaid, type: 'text/plain', charset: '; charset=utf-8' },
} as const;

export const machineRoutes: readonly Route[] = [
  route({
    id: 'listMachines',
    method: 'GET',
    path: '/api/machines',
    tag,
    summary: 'List the machines',
    answers: { 200: listOf(machineSummarySchema) },
    async handle({ c, services }) {
      const pauses = await allPauses(services.store);
      const items = (await listedMachines(c, services)).map(({ name, version, description, options }) => {
        const pause = pauses.get(name);
        return {
          name,
          version,
          description,
          managedBy: options.managedBy,
          paused: pause && pauseView(pause),
        };
      });
      return { status: 200, body: { items } };
    },
  }),

  route({
    id: 'getMachine',
    method: 'GET',
    path: MACHINE,
    tag,
    summary: "Get a machine's definition",
    query: versionQuery,
    answers: { 200: machineViewSchema },
    async handle({ c, services, query }) {
      return { status: 200, body: services.machines.describe(await machineIn(c, services, query().version)) };
    },
  }),

  route({
    id: 'defineMachine',
    method: 'PUT',
    path: MACHINE,
    tag,
    summary: 'Define a machine, or its next version',
    body: machineFileSchema.meta({ id: 'MachineFile' }),
    bodyTypes: ['application/json', 'application/yaml'],
    answers: { 200: definedMachineSchema, 201: definedMachineSchema },
    async handle({ c, services }) {
      const { machines } = services;
      const name = c.req.param('machine') ?? '';
      // The catalog applies the schema to the text itself, so that each fault gets its line and column.
      const { machine, outcome, file, locate } = await machines.define(
        name,
        readText(c),
        callerOf(c).by,
        (child) => requireReach(c, child),
      );
      const ofChildren = await childWarnings(machine, (child) => machines.find(child));
      const warnings = placed(
        [...warningsFor(machine, file), ...ofChildren, ...(await retentionWarnings(services, machine))],
        locate,
      ).map((found) => ({
        ...found,
        path: [...found.path],
      }));
      return {
        status: outcome === 'created' ? 201 : 200,
        body: { ...machines.describe(machine), changed: outcome !== 'unchanged', warnings },
      };
    },
  }),

  route({
    id: 'deleteMachine',
    method: 'DELETE',
    path: MACHINE,
    tag,
    summary: 'Delete a machine that has no instances',
    answers: { 200: machineViewSchema },
    async handle({ c, services }) {
      const { machines } = services;
      const machine = await machineIn(c, services);
      await machines.remove(machine.name, callerOf(c).by);
      await endPause(services.store, machine.name);
      return { status: 200, body: machines.describe(machine) };
    },
  }),

  route({
    id: 'listVersions',
    method: 'GET',
    path: `${MACHINE}/versions`,
    tag,
    summary: "List a machine's versions",
    answers: { 200: listOf(versionViewSchema) },
    async handle({ c, services }) {
      const versions = await services.machines.versions((await machineIn(c, services)).name);
      const items = versions.map(({ machine: { version, description }, source, at, by }) => ({
        version,
        source,
        description,
        definedAt: at === undefined ? undefined : new Date(at).toISOString(),
        by,
      }));
      return { status: 200, body: { items } };
    },
  }),

  route({
    id: 'getGraph',
    method: 'GET',
    path: `${MACHINE}/graph`,
    tag,
    summary: "Draw a machine's diagram",
    query: graphQuery,
    answers: { 200: Object.values(GRAPHS).map(({ type }) => type) },
    async handle({ c, services, query }) {
      const { format, version } = query();
      const { draw, type, charset } = GRAPHS[format];
      return c.body(await draw(await machineIn(c, services, version)), 200, {
        'Content-Type': type + charset,
      });
    },
  }),

  route({
    id: 'getCounts',
    method: 'GET',
    path: `${MACHINE}/counts`,
    tag,
    summary: 'Count instances by state',
    query: z.strictObject({}, 'takes no filter: use /count for those'),
    answers: { 200: countsSchema },
    async handle({ c, services, query }) {
      const machine = await machineIn(c, services);
      query();
      const instances = services.instances(machine.name);
      const [{ counts, total }, failing] = await Promise.all([
        instances.countActive(),
        instances.countProblems(),
      ]);
      const zeroes = [...machine.states.keys()].map((state) => [state, 0] as const);
      const problems =
        failing.total > 0 ? { ...failing, counts: Object.fromEntries(failing.counts) } : undefined;
      return { status: 200, body: { counts: Object.fromEntries([...zeroes, ...counts]), total, problems } };
    },
  }),
];
