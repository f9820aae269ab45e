import { formatRangeHeader } from '../../contract/byte-range.ts';
import { GiB, getPartSize, limits, MiB } from '../../contract/limits.ts';
import { assertChecksumsMatch, compareChecksums, selectStrongestChecksum } from '../aws/checksums.ts';
import { quoteEtag } from '../aws/objects.ts';
import { getTransferTimeout } from '../aws/store.ts';
import { ignoreErrors } from '../lib/errors.ts';
import { copyMultipart } from './multipart-copy.ts';
import { headCopy, type Transfer, type VerifiedObject } from './transfer.ts';

/** A single request cannot be resumed, so it is limited to what can cross regions within one invocation. */
const MAX_SINGLE_COPY_BYTES = GiB;
const MIN_PART_BYTES = 64 * MiB;

function buildSourceInput({ from, key, sourceEtag }: Transfer): { CopySource: string; CopySourceIfMatch: string } {
  return { CopySource: `${from.bucket}/${key}`, CopySourceIfMatch: quoteEtag(sourceEtag) };
}

async function copySingleObject(transfer: Transfer): Promise<true> {
  const { file, to, key, expected } = transfer;
  // Copying tags and annotations needs permissions of its own, and Tollgate sets neither.
  const directives = { TaggingDirective: 'REPLACE', AnnotationDirective: 'EXCLUDE' } as const;
  const ChecksumAlgorithm = selectStrongestChecksum(expected)?.algorithm;
  // S3 writes before anything is verified, so a damaged source must not be able to replace an existing object.
  const input = { Key: key, ...buildSourceInput(transfer), ...directives, ChecksumAlgorithm, IfNoneMatch: '*' };
  await to.send('CopyObject', input, getTransferTimeout(file.size));
  return true;
}

async function copyParts(
  transfer: Transfer,
  crc: NonNullable<ReturnType<typeof selectStrongestChecksum>>,
): Promise<true> {
  const { file, to } = transfer;
  await copyMultipart(transfer, {
    name: 'in-store',
    partSizeBytes: Math.max(MIN_PART_BYTES, getPartSize(file.size)),
    createInput: { ChecksumAlgorithm: crc.algorithm },
    copyPart: async (upload, part) => {
      const input = {
        ...upload,
        ...buildSourceInput(transfer),
        PartNumber: part.number,
        CopySourceRange: formatRangeHeader(part),
      };
      await to.send('UploadPartCopy', input, getTransferTimeout(part.sizeBytes));
      return { crc32: 0 };
    },
    buildCompletionInput: () => ({ ...crc.field, ChecksumType: 'FULL_OBJECT', MpuObjectSize: file.size }),
  });
  return true;
}

async function copyIfPossible(transfer: Transfer): Promise<true | undefined> {
  const { size, stalls } = transfer.file;
  if (size <= MAX_SINGLE_COPY_BYTES) return copySingleObject(transfer);
  const crc = selectStrongestChecksum({ ...transfer.expected, sha256: undefined });
  // MinIO cannot copy a part into an upload that keeps a checksum.
  if (crc) return copyParts(transfer, crc).catch(ignoreErrors('InvalidArgument', 'NotImplemented'));
  // S3 computes no SHA-256 across parts, so such a file gets one try at a single request.
  return size <= limits.singlePutBytes && stalls === 0 ? copySingleObject(transfer) : undefined;
}

/**
 * Copies within S3. Resolves to `undefined` if that is impossible or unverifiable, and the file must be copied through
 * the function.
 */
export async function copyServerSide(transfer: Transfer): Promise<VerifiedObject | undefined> {
  const { file, to, key, sourceEtag, expected } = transfer;
  if (file.progress?.method === 'relay' || !(await copyIfPossible(transfer))) return undefined;
  const { etag, checksums = {} } = await headCopy(transfer);
  assertChecksumsMatch(`${key} in the ${to.name} store`, expected, checksums);
  // Unequal ETags prove nothing, but equal ones are the same MD5.
  return compareChecksums(expected, checksums) === 'equal' || etag === sourceEtag ? { etag, checksums } : undefined;
}
