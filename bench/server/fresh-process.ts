import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { FunctionName } from '../../contract/topology.ts';
import { resolvePackagePath } from '../../localstack/embedded/runner/package-files.ts';
import { readMemoryMb } from '../lib/processes.ts';

const DRIVER = fileURLToPath(new URL('invoke-once.mjs', import.meta.url));

export const getBundlePath = (name: FunctionName): string => resolvePackagePath(`dist/lambda/${name}/index.mjs`);

/** Measures from process start to the handler's response. */
export async function invokeInNewProcess<Result>(
  env: NodeJS.ProcessEnv,
  bundle: string,
  event: object,
): Promise<{ response: Result; ms: number; peakMb: number }> {
  const started = performance.now();
  const args = [DRIVER, pathToFileURL(bundle).href, JSON.stringify(event)];
  const child = spawn(process.execPath, args, { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  for await (const line of createInterface({ input: child.stdout })) {
    if (!line.startsWith('{"response"')) continue;
    const measured = { ms: performance.now() - started, peakMb: readMemoryMb(child.pid as number, 'VmHWM') };
    child.stdin.end();
    await closed;
    return { ...JSON.parse(line), ...measured };
  }
  throw new Error(`${bundle} exited without a response.`);
}
