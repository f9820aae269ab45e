import { spawn } from 'node:child_process';
import type { Writable } from 'node:stream';

/** Each line of input lists the running commands' process groups. The input ends when the worker does. */
const SCRIPT = `
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }
`;

/**
 * Kills the running commands and removes `directory` if this process dies with no chance to do so, as after SIGKILL.
 * The script is constant and receives only process ids and that path. Without `/bin/sh` there is no watchdog.
 */
export class Watchdog implements Disposable {
  readonly #input?: Writable;
  readonly #groupIds = new Set<number>();

  constructor(directory: string) {
    const child = spawn('/bin/sh', ['-c', SCRIPT, 'tollgate-watchdog', directory], {
      detached: true,
      env: { PATH: process.env.PATH },
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    child.on('error', () => undefined).unref();
    this.#input = child.stdin?.on('error', () => undefined);
  }

  watchGroup(groupId: number): Disposable {
    this.#groupIds.add(groupId);
    this.#sendGroupIds();
    return {
      [Symbol.dispose]: () => {
        this.#groupIds.delete(groupId);
        this.#sendGroupIds();
      },
    };
  }

  #sendGroupIds(): void {
    this.#input?.write(`${[...this.#groupIds].join(' ')}\n`);
  }

  [Symbol.dispose](): void {
    this.#input?.end();
  }
}
