import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { getErrorMessage, OutputError } from '../../../client/worker/errors.ts';
import { KiB, MiB } from '../../../contract/limits.ts';
import type { JobProgress } from '../../../contract/types/orders.ts';

/** Large enough for a rejection reason for each file of the largest order. */
const MAX_RESULT_FILE_BYTES: number = 2 * MiB;
const PROGRESS_TAIL_BYTES: number = 4 * KiB;
const PROGRESS_LINE = /^\s*(\d*\.?\d+(?:e-\d+)?)(?:\s+(.*?))?\s*$/i;

/** The command may have replaced the file with a link, or with a FIFO that would block the read. */
async function readTail(path: string, maxBytes: number): Promise<{ text: string; isTruncated: boolean }> {
  await using handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const stats = await handle.stat();
  if (!stats.isFile() || stats.nlink > 1) throw new Error('it is a link, or is not a regular file');
  const buffer = Buffer.alloc(Math.min(stats.size, maxBytes));
  const { bytesRead } = await handle.read({ buffer, position: stats.size - buffer.length });
  // `TextDecoder` drops a byte-order mark.
  return { text: new TextDecoder().decode(buffer.subarray(0, bytesRead)), isTruncated: stats.size > maxBytes };
}

/** Passes a number that a double cannot hold to the API as written, instead of rounding it. */
function preserveLargeNumber(_key: string, value: unknown, context?: { source?: string }): unknown {
  const isLarge = typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isLarge && context?.source ? JSON.rawJSON(context.source) : value;
}

/** Resolves to `undefined` if the file is absent or empty. */
export async function readResultFile(path: string): Promise<unknown> {
  try {
    const { text, isTruncated } = await readTail(path, MAX_RESULT_FILE_BYTES);
    if (isTruncated) throw new Error(`it is over ${MAX_RESULT_FILE_BYTES} bytes`);
    return text.trim() ? JSON.parse(text, preserveLargeNumber) : undefined;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw new OutputError(`TOLLGATE_RESULT_FILE is not a valid JSON file: ${getErrorMessage(error)}`);
  }
}

/** Parses the last line of the form `FRACTION [MESSAGE]`. The command may append to the file or rewrite it. */
export async function readProgressFile(path: string): Promise<JobProgress | undefined> {
  const tail = await readTail(path, PROGRESS_TAIL_BYTES).catch(() => undefined);
  const lines = tail?.text.split('\n').slice(tail.isTruncated ? 1 : 0) ?? [];
  const match = lines.map((line) => PROGRESS_LINE.exec(line)).findLast(Boolean);
  return match ? { fraction: Number(match[1]), message: match[2] } : undefined;
}
