import { createHash } from 'node:crypto';
import type { JournalProblem } from '../../contract/types/journal.ts';
import { findObjectBytes, putVerified, readConfirmingDamage } from '../aws/objects.ts';
import type { Store } from '../aws/store.ts';
import { VerificationError } from '../lib/errors.ts';

const FORMAT = 1;

interface Envelope<Body> {
  format: number;
  sha256: string;
  body: Body;
}

export type ReadResult<Body> = { body: Body; problem?: undefined } | { body?: undefined; problem: JournalProblem };

/** Covers the key, so that an object under another's name counts as damaged. */
const computeChecksum = (key: string, body: unknown): string =>
  createHash('sha256')
    .update(`${key}\n${JSON.stringify(body)}`)
    .digest('hex');

/** A damaged write is repeated at once, because it may have replaced the intact object of a concurrent invocation. */
export async function writeJournalObject(store: Store, key: string, body: object): Promise<void> {
  const envelope: Envelope<object> = { format: FORMAT, sha256: computeChecksum(key, body), body };
  const bytes = Buffer.from(JSON.stringify(envelope));
  const put = (): Promise<void> => putVerified(store, { Key: key, ContentType: 'application/json' }, bytes);
  const repeatIfDamaged = (error: unknown): Promise<void> =>
    error instanceof VerificationError ? put() : Promise.reject(error);
  await put().catch(repeatIfDamaged).catch(repeatIfDamaged);
}

function parseEnvelope<Body>(key: string, bytes: Buffer): ReadResult<Body> {
  const reject = (reason: string): ReadResult<Body> => ({
    problem: { type: 'damaged_object', key, problem: `${key} ${reason}` },
  });
  let envelope: Partial<Envelope<Body>> | null;
  try {
    envelope = JSON.parse(bytes.toString());
  } catch {
    return reject('is damaged: it is not JSON');
  }
  if (!envelope?.body || envelope.sha256 !== computeChecksum(key, envelope.body)) {
    return reject('is damaged: its SHA-256 does not match');
  }
  if (envelope.format !== FORMAT) return reject(`has format ${envelope.format}; this version reads format ${FORMAT}`);
  return { body: envelope.body };
}

export function readJournalObject<Body>(store: Store, key: string): Promise<ReadResult<Body>> {
  async function read(): Promise<ReadResult<Body>> {
    const bytes = await findObjectBytes(store, key);
    return bytes
      ? parseEnvelope(key, bytes)
      : { problem: { type: 'missing_object', key, problem: `${key} is missing` } };
  }
  return readConfirmingDamage(store, key, read, ({ problem }) => problem?.type === 'damaged_object');
}
