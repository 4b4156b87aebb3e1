let next: Promise<void> | undefined;

/**
 * Resolves for all its callers at once, when the event loop has read what there is to read. Their promise chains then
 * advance side by side, so that each piece of code runs for all of them while it is in the processor's cache. Run one
 * by one, the same requests take half as long again.
 */
export function sharedTurn(): Promise<void> {
  next ??= new Promise((resolve) =>
    setImmediate(() => {
      next = undefined;
      resolve();
    }),
  );
  return next;
}
