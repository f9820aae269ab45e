import type { Order, Tollgate } from '../../../../client/node/index.ts';
import { pollUntil } from '../../../poll.ts';
import type { OutputFlags } from '../command.ts';

export const DOCTOR_ACCOUNT = 'tollgate-doctor';

export interface DoctorFlags extends OutputFlags {
  origin?: string;
  kind?: string;
  wait: number;
}

/** State shared by the checks. Earlier checks set the fields that later ones read. */
export interface DoctorContext {
  tollgate: Tollgate;
  flags: DoctorFlags;
  origin: string;
  signal: AbortSignal;
  order?: Order;
  sampleFiles: SampleFile[];
  downloadUrls: string[];
}

export interface SampleFile {
  name: string;
  slot?: string;
  contentType?: string;
  data: Buffer;
}

export function requireOrder({ order }: DoctorContext): Order {
  if (!order) throw new Error('context.order is not set; this check must depend on the order check.');
  return order;
}

/** Polls until `isDone` or for `--wait` seconds, and resolves to the last value. */
export function waitUntil<Value>(
  { flags, signal }: Pick<DoctorContext, 'flags'> & { signal?: AbortSignal },
  getValue: () => Promise<Value>,
  isDone: (value: Value) => boolean,
): Promise<Value> {
  const deadline = Date.now() + flags.wait * 1000;
  return pollUntil(getValue, isDone, { getDeadline: () => deadline, signal });
}
