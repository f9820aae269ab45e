import { setTimeout as sleep } from 'node:timers/promises';

export const replicaStates = ['up', 'slow', 'down'] as const;
export type ReplicaState = (typeof replicaStates)[number];

const SLOW_DELAY_MS = 2000;

/** Injects latency or an outage into the S3 emulator, for the replica bucket only. */
export class ReplicaSwitch {
  state: ReplicaState = 'up';
  readonly #bucket: string;

  constructor(bucket: string) {
    this.#bucket = bucket;
  }

  readonly admit = async (bucket: string): Promise<'ok' | 'unavailable'> => {
    if (bucket !== this.#bucket) return 'ok';
    if (this.state === 'slow') await sleep(SLOW_DELAY_MS);
    return this.state === 'down' ? 'unavailable' : 'ok';
  };
}
