import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

// Linux shows a process's environment and memory to others of its user, unless they have fewer privileges
// or are in a user namespace below it. The worker's credential is in both, and in its parents'.
// The programs have whole paths, since a submission may set PATH.

/** Root keeps its power over files, and loses each capability that reaches into another process or the kernel. */
const AS_ROOT = [
  '/usr/bin/setpriv',
  '--bounding-set=-sys_ptrace,-sys_admin,-perfmon,-bpf,-sys_module,-sys_rawio,-setpcap',
  '--',
];
const AS_USER = ['/usr/bin/unshare', '--user', '--map-current-user', '--'];

const ADVICE =
  "Allow user namespaces and install util-linux, or pass --no-isolation if containers may read the worker's credential.";

/** The words to put before a container's program. Throws unless they are seen to work here. */
export async function isolation(): Promise<readonly string[]> {
  // Node would answer this signal, which a container can send, by opening its debugger.
  process.on('SIGUSR1', () => undefined);
  const words = process.getuid?.() === 0 ? AS_ROOT : AS_USER;
  const [program = '', ...args] = words;
  const probe = `cat /proc/self/environ && ! cat /proc/${process.pid}/environ`;
  try {
    await promisify(execFile)(program, [...args, '/bin/sh', '-c', `{ ${probe}; } >/dev/null 2>&1`]);
    return words;
  } catch (error) {
    const { code, stderr = '' } = error as { code?: unknown; stderr?: string };
    const cause =
      code === 'ENOENT' ? `${program} is not installed` : stderr.trim() || `${program} does not hide it`;
    throw new Error(`Containers cannot be kept from this worker's credential: ${cause}. ${ADVICE}`);
  }
}
