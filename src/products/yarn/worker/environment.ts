import { fillCommand, fillVariables } from '../placeholders.js';
import type { LaunchOrder } from '../protocol.js';

export interface Place {
  readonly node: string;
  readonly cwd: string;
  readonly logs: string;
}

/** Of the worker's own environment, which holds its credential, only these are passed on. */
const INHERITED = /^(PATH|JAVA_HOME|HADOOP_(\w+_)?HOME|HADOOP_CONF_DIR)$/;

export function baseEnvironment(cwd: string): Record<string, string> {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  return { PATH: '/usr/bin:/bin', ...Object.fromEntries(inherited), HOME: cwd };
}

/** A container's variables, and its command if it has one. Throws for a placeholder that cannot be filled in. */
export function launchOf(
  { app, container, work, spec, environment }: LaunchOrder,
  { node, cwd, logs }: Place,
): { variables: Record<string, string>; command: string } {
  const fixed = {
    APPLICATION_ID: app,
    CONTAINER_ID: container,
    NODE_ID: node,
    LOG_DIRS: logs,
    PWD: cwd,
    ...('attempt' in work && { ATTEMPT: String(work.attempt + (work.kind === 'task' ? 1 : 0)) }),
  };
  const ofNode = { ...baseEnvironment(cwd), ...fixed };
  const given = Object.fromEntries(environment.filter(([name]) => !Object.hasOwn(fixed, name)));
  if (spec.kind === 'job') return { variables: { ...ofNode, ...given }, command: '' };
  if (!spec.placeholders) return { variables: { ...ofNode, ...given }, command: spec.command };
  return {
    variables: { ...ofNode, ...fillVariables(given, ofNode) },
    command: fillCommand(spec.command, given, ofNode),
  };
}
