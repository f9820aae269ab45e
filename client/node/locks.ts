import { hash } from 'node:crypto';
import { hostname } from 'node:os';
import { threadId } from 'node:worker_threads';
import { createLocalLocks, type Locks } from '../submission/locks.ts';

const HOST_ID = hash('sha256', hostname()).slice(0, 8);
const ATTEMPT_ID_PREFIX = `${HOST_ID}-${process.pid}-${threadId}-`;

const threadLocks = createLocalLocks(ATTEMPT_ID_PREFIX);

function isProcessAlive(pid: number): boolean {
  try {
    // Signal 0 only tests for the process.
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

export const nodeLocks: Locks = {
  ...threadLocks,
  async isRunning(attemptId) {
    if (attemptId.startsWith(ATTEMPT_ID_PREFIX)) return threadLocks.isRunning(attemptId);
    const [hostId, pid] = attemptId.split('-');
    // An attempt on another host cannot be probed, and counts as running so that its order is not cancelled.
    return hostId !== HOST_ID || isProcessAlive(Number(pid));
  },
};
