import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const MS_PER_TICK = 10;
const IDLE_WINDOW_MS = 100;

/** The fields after the command's name, which may itself hold spaces. */
const readStat = (path: string): string[] => readFileSync(`${path}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];

/** CPU time of the process, or of its thread `threadId`. The main thread's id equals `pid`. */
export function cpuMs(pid: number, threadId?: number): number {
  const stat = readStat(threadId ? `/proc/${pid}/task/${threadId}` : `/proc/${pid}`);
  return (Number(stat[11]) + Number(stat[12])) * MS_PER_TICK;
}

/** Resident memory: `VmRSS` is the current value and `VmHWM` the peak. */
export function readMemoryMb(pid: number, field: 'VmRSS' | 'VmHWM'): number {
  const kib = new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
  return (Number(kib) * 1024) / 1e6;
}

export function findChildPid(name: string): number {
  const children = readdirSync('/proc/self/task').flatMap((thread) =>
    readFileSync(`/proc/self/task/${thread}/children`, 'utf8').split(' ').filter(Boolean),
  );
  return Number(children.find((pid) => readFileSync(`/proc/${pid}/comm`, 'utf8').trim() === name));
}

export async function waitUntil(
  condition: () => boolean | Promise<boolean>,
  description: string,
  intervalMs = 20,
): Promise<void> {
  for (const deadline = Date.now() + 300_000; !(await condition()); await sleep(intervalMs)) {
    if (Date.now() > deadline) throw new Error(`Timed out after 300 s waiting until ${description}.`);
  }
}

export function waitUntilIdle(pids: number[]): Promise<void> {
  const usedMs = (): number => pids.reduce((sum, pid) => sum + cpuMs(pid), 0);
  return waitUntil(async () => {
    const before = usedMs();
    await sleep(IDLE_WINDOW_MS);
    return usedMs() - before <= MS_PER_TICK;
  }, 'the servers are idle');
}
