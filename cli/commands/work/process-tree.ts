import { readdirSync, readFileSync } from 'node:fs';

interface ProcessIds {
  pid: number;
  parentId: number;
  groupId: number;
  sessionId: number;
}

function readProcessIds(pid: string): ProcessIds[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    // The command name is in parentheses, and may itself contain spaces and parentheses.
    const [, parentId, groupId, sessionId] = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 4);
    return [{ pid: Number(pid), parentId: Number(parentId), groupId: Number(groupId), sessionId: Number(sessionId) }];
  } catch {
    // The process has exited since it was listed.
    return [];
  }
}

function listProcesses(): ProcessIds[] {
  if (process.platform !== 'linux') return [];
  return readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap(readProcessIds);
}

/** A command that leads its own session, and its descendants. Outside Linux, only its process group is reached. */
export class ProcessTree {
  readonly #leaderPid: number;
  /** Kept between calls, because a descendant in another session cannot be traced once its parent has exited. */
  readonly #sessionIds: Set<number>;

  constructor(leaderPid: number) {
    this.#leaderPid = leaderPid;
    this.#sessionIds = new Set([leaderPid]);
  }

  kill(signal: NodeJS.Signals): void {
    for (const groupId of this.#findGroupIds()) {
      try {
        process.kill(process.platform === 'win32' ? groupId : -groupId, signal);
      } catch {
        // ESRCH or EPERM: the group is empty, or holds only processes of another user.
      }
    }
  }

  /** `timeout`, `setsid` and shells with job control move their children to other process groups. */
  #findGroupIds(): Set<number> {
    const processes = listProcesses();
    const members = new Set(processes.filter(({ sessionId }) => this.#sessionIds.has(sessionId)));
    // Iteration also visits the members that it adds.
    for (const { pid, sessionId } of members) {
      this.#sessionIds.add(sessionId);
      for (const other of processes) if (other.parentId === pid || other.sessionId === sessionId) members.add(other);
    }
    return new Set([this.#leaderPid, ...members.values().map(({ groupId }) => groupId)]);
  }
}
