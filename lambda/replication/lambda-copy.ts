import { createHash } from 'node:crypto';
import type { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import { formatRangeHeader } from '../../contract/byte-range.ts';
import { formatCrc32 } from '../../contract/crc32.ts';
import { getPartSize, MiB, type Part } from '../../contract/limits.ts';
import { assertChecksumsMatch, type Checksums } from '../aws/checksums.ts';
import { createIncrementalHash, type IncrementalHash } from '../aws/incremental-hash.ts';
import type { MultipartUpload } from '../aws/multipart.ts';
import { isEtagOfMd5, type ObjectMetadata, quoteEtag, unquoteEtag, withContentMd5 } from '../aws/objects.ts';
import { getTransferTimeout } from '../aws/store.ts';
import { VerificationError } from '../lib/errors.ts';
import { copyMultipart, type PartDigest } from './multipart-copy.ts';
import { hashCopy, headCopy, type Transfer, updateCopy, type VerifiedObject } from './transfer.ts';

interface WrittenCopy {
  /** Of the bytes that were sent. */
  checksums: Checksums;
  /** The new object's ETag, if the store's responses prove that it received those bytes. */
  verifiedEtag?: string;
}

const MAX_SINGLE_PUT_BYTES = 16 * MiB;

async function readSource({ from, key, sourceEtag }: Transfer, bytes: Buffer, Range?: string): Promise<Buffer> {
  const sizeBytes = bytes.length;
  const { Body } = await from.send(
    'GetObject',
    { Key: key, IfMatch: quoteEtag(sourceEtag), Range },
    getTransferTimeout(sizeBytes),
  );
  let receivedBytes = 0;
  for await (const chunk of Body as Readable) {
    if (receivedBytes + chunk.length <= sizeBytes) bytes.set(chunk, receivedBytes);
    receivedBytes += chunk.length;
    if (receivedBytes > sizeBytes) break;
  }
  if (receivedBytes !== sizeBytes)
    throw new VerificationError(`The ${from.name} store sent ${receivedBytes} bytes of ${key}; expected ${sizeBytes}.`);
  return bytes;
}

function verifySource({ from, key, expected }: Transfer, actual: Checksums): Checksums {
  assertChecksumsMatch(`${key} in the ${from.name} store`, expected, actual);
  return actual;
}

async function computeChecksums(bytes: Buffer, expected: Checksums): Promise<Checksums> {
  const crcChecksum = { crc32: formatCrc32(crc32(bytes)) };
  // Several times as fast as a hash that can be resumed.
  if (expected.sha256) return { ...crcChecksum, sha256: createHash('sha256').update(bytes).digest('hex') };
  const hash = await createIncrementalHash(expected);
  hash?.update(bytes);
  return { ...crcChecksum, ...hash?.finish() };
}

function copySingleObject(transfer: Transfer): Promise<WrittenCopy> {
  const { file, to, key, expected, buffers } = transfer;
  return buffers.withBuffer(file.size, async (buffer) => {
    const bytes = await readSource(transfer, buffer);
    const checksums = verifySource(transfer, await computeChecksums(bytes, expected));
    const object = { Key: key, ContentType: file.contentType, ...withContentMd5(bytes) };
    const { ETag } = await to.send('PutObject', object, getTransferTimeout(file.size));
    return { checksums, verifiedEtag: isEtagOfMd5(ETag, object.ContentMD5) ? unquoteEtag(ETag) : undefined };
  });
}

async function copyPart(
  transfer: Transfer,
  upload: MultipartUpload,
  part: Part,
  buffer: Buffer,
  hash?: IncrementalHash,
): Promise<PartDigest> {
  const reading = readSource(transfer, buffer, formatRangeHeader(part));
  const sending = reading.then(async (bytes) => {
    const input = { ...upload, PartNumber: part.number, ...withContentMd5(bytes) };
    await transfer.to.send('UploadPart', input, getTransferTimeout(part.sizeBytes));
    return { crc32: crc32(bytes), md5: Buffer.from(input.ContentMD5, 'base64').toString('hex') };
  });
  const hashing = hash?.add(reading);
  await Promise.allSettled([sending, hashing]);
  return { ...(await sending), hashState: await hashing };
}

async function copyParts(transfer: Transfer): Promise<WrittenCopy> {
  const { file, expected, buffers } = transfer;
  const hash = await createIncrementalHash(expected, file.progress?.hashState);
  let checksums: Checksums = {};
  const { etag, etagsAreMd5s } = await copyMultipart(transfer, {
    name: 'relay',
    partSizeBytes: getPartSize(file.size),
    createInput: {},
    copyPart: (upload, part) =>
      buffers.withBuffer(part.sizeBytes, (buffer) => copyPart(transfer, upload, part, buffer, hash)),
    buildCompletionInput: (crc) => {
      checksums = verifySource(transfer, { crc32: formatCrc32(crc), ...hash?.finish() });
      return {};
    },
  });
  return { checksums, verifiedEtag: etagsAreMd5s ? etag : undefined };
}

/** Reads the copy back, and throws unless it has the checksums `expected`. */
export async function verifyByReading(
  transfer: Transfer,
  expected: Checksums,
  knownObject?: ObjectMetadata,
): Promise<VerifiedObject> {
  const { file, to, key } = transfer;
  const object = knownObject ?? (await headCopy(transfer));
  if (file.copyUploadId) {
    // The upload is complete. The checkpoint makes a later invocation resume reading, and not copy again.
    const hashCheckpoints = { [to.name]: { etag: object.etag, byteCount: 0, crc32: 0 } };
    await updateCopy(transfer, { copyUploadId: undefined, progress: undefined, hashCheckpoints });
  }
  const checksums = await hashCopy(transfer, to, object, expected);
  assertChecksumsMatch(`${key} in the ${to.name} store`, expected, checksums);
  return { etag: object.etag, checksums };
}

/** Copies the bytes through this function. No object is created until they have matched the file's checksum. */
export async function copyThroughLambda(transfer: Transfer): Promise<VerifiedObject> {
  const isLarge = transfer.file.size > MAX_SINGLE_PUT_BYTES;
  const { checksums, verifiedEtag } = await (isLarge ? copyParts : copySingleObject)(transfer);
  const object = await headCopy(transfer);
  // A store may ignore Content-MD5, so its acceptance alone proves nothing.
  return object.etag === verifiedEtag ? { etag: object.etag, checksums } : verifyByReading(transfer, checksums, object);
}
