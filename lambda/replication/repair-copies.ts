import type { StoreName } from '../../contract/types/orders.ts';
import { type Checksums, compareChecksums, hasChecksum, pickChecksums } from '../aws/checksums.ts';
import { isOverload } from '../aws/errors.ts';
import { abortUpload } from '../aws/multipart.ts';
import { headObject, type ObjectMetadata } from '../aws/objects.ts';
import { hasRecordedEtag } from '../files/copy-states.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { isInterruption, NoIntactCopyError } from '../lib/errors.ts';
import { copyThroughLambda } from './lambda-copy.ts';
import type { CopyResult } from './status-updates.ts';
import { type CopyContext, hashCopy, type Transfer, updateCopy } from './transfer.ts';
import { transferFile } from './transfer-file.ts';

/** What one store holds under the file's key. */
interface Candidate extends ObjectMetadata {
  storeName: StoreName;
  hasRecordedEtag: boolean;
}

const STORE_NAMES = ['primary', 'replica'] as const;
const OTHER_STORE = { primary: 'replica', replica: 'primary' } as const;

async function findCandidates({ stores, key, file }: CopyContext): Promise<Candidate[]> {
  const candidates = await awaitAllSettled(
    STORE_NAMES.map(async (storeName) => {
      const object = await headObject(stores[storeName], key);
      return object
        ? [{ ...object, storeName, hasRecordedEtag: hasRecordedEtag(stores[storeName], file, object) }]
        : [];
    }),
  );
  return candidates.flat();
}

/** Reads each candidate, since a store's own checksum says nothing about damage after the write. */
async function selectIntact(context: CopyContext, candidates: Candidate[], expected: Checksums): Promise<Candidate[]> {
  const hashed: Candidate[] = [];
  const readErrors: unknown[] = [];
  for (const candidate of candidates.filter(({ size }) => size === context.file.size)) {
    try {
      const checksums = await hashCopy(context, context.stores[candidate.storeName], candidate, expected);
      hashed.push({ ...candidate, checksums });
    } catch (error) {
      if (isInterruption(error) || isOverload(error)) throw error;
      readErrors.push(error);
    }
  }
  const matching = hashed.filter(({ checksums = {} }) => compareChecksums(expected, checksums) === 'equal');
  // An unreadable object counts as damaged only beside a verified copy, which can replace it without harm.
  if (matching.length === 0 && readErrors.length > 0) throw readErrors[0];
  if (hasChecksum(expected)) return matching;
  // With no checksum, a copy is trusted only by its recorded ETag, and only if any other such copy has the same bytes.
  const [recorded, ...otherRecorded] = hashed.filter(({ hasRecordedEtag }) => hasRecordedEtag);
  const matchesRecorded = ({ checksums }: Candidate): boolean => checksums?.crc32 === recorded?.checksums?.crc32;
  return otherRecorded.every(matchesRecorded) ? hashed.filter(matchesRecorded) : [];
}

/** Records the direction and the damage found. Parts that were copied in the other direction are discarded. */
async function saveDecision(context: CopyContext, source: Candidate | undefined, damaged: Candidate[]): Promise<void> {
  const { file, stores, key } = context;
  if (file.copyUploadId) {
    await abortUpload(stores[file.restoring ? 'primary' : 'replica'], { Key: key, UploadId: file.copyUploadId });
  }
  await updateCopy(context, {
    restoring: source?.storeName === 'replica' || undefined,
    damagedStores: damaged.length > 0 ? damaged.map(({ storeName }) => storeName) : undefined,
    repairing: true,
    hashCheckpoints: undefined,
    copyUploadId: undefined,
    progress: undefined,
  });
}

/**
 * Decides from the bytes which copies are intact, and overwrites only one that is not. The source is always verified
 * before an existing object is replaced, and the table keeps both ETags until the new copy is verified too.
 */
export async function repairCopies(context: CopyContext): Promise<CopyResult> {
  const { file, stores } = context;
  const candidates = await findCandidates(context);
  const expected = pickChecksums(
    hasChecksum(file) ? file : (candidates.find(({ hasRecordedEtag }) => hasRecordedEtag)?.checksums ?? {}),
  );

  async function copyFrom({ storeName, etag }: Candidate): Promise<CopyResult> {
    const destinationName = OTHER_STORE[storeName];
    const transfer: Transfer = {
      ...context,
      from: stores[storeName],
      to: stores[destinationName],
      sourceEtag: etag,
      expected,
    };
    // Only a relay verifies the source before it replaces an existing object.
    const written = await (candidates.length > 1 ? copyThroughLambda : transferFile)(transfer);
    const etags = { [storeName]: etag, [destinationName]: written.etag } as CopyResult['etags'];
    return { etags, checksums: written.checksums };
  }

  const resumedSource = candidates.find(({ storeName }) => storeName === (file.restoring ? 'replica' : 'primary'));
  if (file.progress && resumedSource && (resumedSource.hasRecordedEtag || hasChecksum(expected)))
    return copyFrom(resumedSource);

  // With nothing to overwrite, the copy itself verifies the source. After a failure the source is read first.
  const isCopyEnough = candidates.length === 1 && candidates[0]?.hasRecordedEtag && file.attempts === 0;
  const intact = isCopyEnough ? candidates : await selectIntact(context, candidates, expected);
  const [source, second] = intact;
  if (source && second) {
    return { etags: { primary: source.etag, replica: second.etag }, checksums: source.checksums ?? {} };
  }
  const damaged = candidates.filter(({ storeName }) => storeName !== source?.storeName);
  await saveDecision(context, source, source || hasChecksum(expected) ? damaged : []);
  if (!source)
    throw new NoIntactCopyError(`Neither store has a copy of ${context.key} that can be shown to be intact.`);
  return copyFrom(source);
}
