import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** The fixtures' time. Stacks run relative to it, so no expiry, lease or TTL depends on today's date. */
const EPOCH = Date.UTC(2027, 0, 1, 12);

export const BACKGROUND_FUNCTIONS = ['replicate', 'deliver', 'sweep'];

/** Writes a `node` executable whose clock starts at `EPOCH + elapsedMs` and in which the `suspend` functions hang. */
export async function writeNodeWrapper(directory: string, elapsedMs: number, suspend: string[] = []) {
  const clockOffsetMs = EPOCH + elapsedMs - Date.now();
  const preload = new URL(`preload.mjs?offsetMs=${clockOffsetMs}`, import.meta.url);
  for (const name of suspend) preload.searchParams.append('suspend', name);
  const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;
  const script = `#!/bin/sh\nexec ${quote(process.execPath)} --import ${quote(preload.href)} "$@"\n`;
  const nodePath = join(directory, `node-${elapsedMs}`);
  await writeFile(nodePath, script, { mode: 0o755 });
  return { nodePath, clockOffsetMs };
}
