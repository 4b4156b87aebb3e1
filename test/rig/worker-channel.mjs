import { fork } from 'node:child_process';
import { once } from 'node:events';

/**
 * Runs the app in a process of its own, as the Functions host does. When that ends, each open invocation fails, and
 * another process takes its place. An invocation that outlasts `timeoutMs` ends it.
 */
export async function openWorkerChannel({ entry, timeoutMs, clientBinding }) {
  const open = new Map();
  let lastId = 0;
  let fatalFunction;

  async function start() {
    const options = { serialization: 'advanced', stdio: ['ignore', 'inherit', 'inherit', 'ipc'] };
    const child = fork(new URL('worker.mjs', import.meta.url), entry ? [entry] : [], options);
    const giveUp = () => process.exit(1);
    const [{ functions }] = await once(child.on('exit', giveUp), 'message');
    child.off('exit', giveUp);
    child.on('error', () => {});
    child.on('message', ({ id, ...answer }) => open.get(id)?.(answer));
    child.on('exit', (code, signal) => {
      console.log(`The Node worker exited with ${signal ?? code}, and is started again.`);
      worker = start();
      for (const settle of open.values()) settle({ error: { message: 'node exited', isExit: true } });
    });
    return { child, functions };
  }
  let worker = start();

  return {
    functions: (await worker).functions,
    /** The worker dies as this function is next invoked. */
    crashDuring(name) {
      fatalFunction = name;
    },
    async invoke(name, trigger) {
      const [client, { child }] = [await clientBinding, await worker];
      const id = ++lastId;
      const limit = setTimeout(() => child.kill('SIGKILL'), timeoutMs);
      const { result, error } = await new Promise((resolve) => {
        open.set(id, resolve);
        if (name !== fatalFunction) return void child.send({ id, name, trigger, client });
        fatalFunction = undefined;
        child.kill('SIGKILL');
      });
      open.delete(id);
      clearTimeout(limit);
      if (error) throw Object.assign(new Error(), error);
      return result;
    },
  };
}
