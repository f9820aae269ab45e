import { constants, getPriority, setPriority } from 'node:os';
import { parentPort, workerData } from 'node:worker_threads';

export interface ThreadData {
  bundleUrl: string;
  context: Record<string, string>;
  /** Lowers the thread's priority, because on AWS it shares no CPU with uploads. */
  isBackground: boolean;
}

export interface Invocation {
  id: string;
  /** JSON. */
  event: string;
  deadline: number;
}

export type Outcome = { id: string; response: string } | { id: string; error: Error };

const { bundleUrl, context, isBackground } = workerData as ThreadData;
// On other platforms the priority applies to the whole process.
if (isBackground && process.platform === 'linux')
  setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
const { handler } = await import(bundleUrl);

async function runInvocation({ id, event, deadline }: Invocation): Promise<Outcome> {
  const getRemainingTimeInMillis = (): number => Math.max(0, deadline - Date.now());
  try {
    const response = await handler(JSON.parse(event), { ...context, awsRequestId: id, getRemainingTimeInMillis });
    return { id, response: JSON.stringify(response ?? null) };
  } catch (thrown) {
    // Only a plain Error is guaranteed to survive structured cloning.
    return { id, error: Object.assign(new Error(String(thrown)), { stack: (thrown as Error | undefined)?.stack }) };
  }
}

parentPort?.on('message', async (invocation: Invocation) => parentPort?.postMessage(await runInvocation(invocation)));
