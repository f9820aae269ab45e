import type { ChildProcess } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { readMemoryMb, waitUntilIdle } from '../lib/processes.ts';
import type { CountedRow } from '../lib/rows.ts';
import { formatNumber } from '../lib/tables.ts';

export const MAX_MEMORY_MB = 256;

/** The kernel's high-water mark, as last seen before the process ended. */
export async function measurePeakMb(child: ChildProcess): Promise<number> {
  let peakMb = Number.NaN;
  for (; child.exitCode === null && child.signalCode === null; await sleep(20)) {
    peakMb = readMemoryMb(child.pid as number, 'VmHWM') || peakMb;
  }
  return peakMb;
}

export function buildMemoryRow(workload: string, idleMb: number, peakMb: number): CountedRow {
  const value = `${formatNumber(peakMb - idleMb)} MB above an idle ${formatNumber(idleMb)} MB`;
  return { workload, value, target: `under ${MAX_MEMORY_MB} MB above idle`, met: peakMb - idleMb < MAX_MEMORY_MB };
}

/** Waits until the stack's functions have loaded, since they do so after it reports ready. */
export async function measureIdleMb(pid: number): Promise<number> {
  await waitUntilIdle([pid]);
  return readMemoryMb(pid, 'VmRSS');
}
