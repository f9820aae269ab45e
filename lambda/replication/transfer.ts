import type { StoreName } from '../../contract/types/orders.ts';
import type { Checksums } from '../aws/checksums.ts';
import { hashObject } from '../aws/hash-object.ts';
import { headObject, type ObjectMetadata } from '../aws/objects.ts';
import type { Store } from '../aws/store.ts';
import { SupersededError, VerificationError } from '../lib/errors.ts';
import type { CopyFields } from '../model/copy.ts';
import type { StoredFile } from '../model/file.ts';
import type { Services } from '../services.ts';
import { buildTaskVersionCondition } from '../tasks/task.ts';
import type { BufferPool } from './buffer-pool.ts';

/** One run of `replicate` on one file. */
export interface CopyContext {
  services: Services;
  /** Its checkpoint fields are updated in place during the copy. */
  file: StoredFile;
  key: string;
  stores: Record<StoreName, Store>;
  buffers: BufferPool;
}

/** A copy of one file between the stores, in either direction. */
export interface Transfer extends CopyContext {
  from: Store;
  to: Store;
  /** Every read is conditional on it, so all parts come from one object. */
  sourceEtag: string;
  /** Those that the file declared or, failing that, those that the source keeps. There may be none. */
  expected: Checksums;
}

/** An object that has been shown to hold the file's bytes. */
export interface VerifiedObject {
  etag: string;
  checksums: Checksums;
}

/** Saves fields of the file's row, unless another worker or a deletion has taken the copy over. */
export async function updateCopy({ services, file }: CopyContext, set: Partial<CopyFields>): Promise<void> {
  if (!(await services.table.write({ update: file, set, when: buildTaskVersionCondition(file) })))
    throw new SupersededError();
  Object.assign(file, set);
}

/** Throws unless the destination shows an object of the file's size. */
export async function headCopy({ file, to, key }: Transfer): Promise<ObjectMetadata> {
  const object = await headObject(to, key);
  if (object?.size === file.size) return object;
  const actual = object ? `${object.size} bytes` : 'no object';
  throw new VerificationError(`The ${to.name} store accepted ${file.size} bytes for ${key}, but shows ${actual}.`);
}

/** Hashes a store's copy of the file. A large one is checkpointed, so that any number of invocations can share it. */
export function hashCopy(
  context: CopyContext,
  store: Store,
  object: ObjectMetadata,
  expected: Checksums,
): Promise<Checksums> {
  const { file, key } = context;
  return hashObject(store, key, object, expected, {
    resumeFrom: file.hashCheckpoints?.[store.name],
    saveCheckpoint: (checkpoint) =>
      updateCopy(context, { hashCheckpoints: { ...file.hashCheckpoints, [store.name]: checkpoint } }),
  });
}
