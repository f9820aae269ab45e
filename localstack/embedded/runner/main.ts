import { formatBanner } from './banner.ts';
import { type RunningStack, runStack, type StackOptions } from './stack.ts';

/** `startStack` keeps an IPC channel to this process, which disconnects on any exit of the parent. */
function waitForStopSignal(): Promise<void> {
  return new Promise((resolve) => {
    // Not `once`: under npm, one Ctrl-C arrives twice.
    for (const event of ['SIGINT', 'SIGTERM', 'SIGHUP', 'disconnect']) process.on(event, () => resolve());
    process.channel?.unref();
    if (process.send && !process.connected) resolve();
  });
}

/** Starts the stack, and exits the process on a stop signal, even during startup. */
export async function runDev(options: StackOptions): Promise<void> {
  let stack: RunningStack | undefined;
  void waitForStopSignal().then(async () => {
    await stack?.stop();
    process.exit();
  });
  stack = await runStack(options);
  console.log(formatBanner(stack, options.data));
  if (process.connected) process.send?.(stack.devFile);
}
