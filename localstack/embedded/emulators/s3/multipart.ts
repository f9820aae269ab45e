import { randomUUID } from 'node:crypto';
import {
  type Content,
  checkWriteConditions,
  commitObject,
  getChecksumAlgorithm,
  getStoredHeaders,
  receiveContent,
  replaceContent,
  requestsKms,
} from './catalog.ts';
import {
  type Algorithm,
  buildChecksumElements,
  type Checksum,
  type ChecksumType,
  computeCompositeChecksum,
  findDeclaredAlgorithm,
  getChecksumHeaderName,
  getChecksumType,
  parseChecksumType,
} from './checksums.ts';
import { combineCrcs } from './combine-crcs.ts';
import { areEtagsEqual, assertDigest, computeMultipartEtag, Digests, toCrc32Checksum } from './digests.ts';
import { createS3Error } from './errors.ts';
import { getAmzHeader, readXml, type S3Request, type S3Response } from './request.ts';

export interface Upload {
  id: string;
  key: string;
  headers: Record<string, string>;
  checksum?: { algorithm: Algorithm; type: ChecksumType };
  usesKms?: boolean;
  startedAt: number;
}

/** Format 1 had only one kind of checksum. */
type UploadRow = Upload & { hasCrc?: boolean };

export interface Part extends Content {
  number: number;
}

type ListedPart = { PartNumber: string; ETag?: string } & Partial<Record<`Checksum${Algorithm}`, string>>;

const MIN_PART_BYTES = 5 * 1024 * 1024;

const getUploadRowKey = ({ bucket, key }: S3Request, id = ''): string => `upload/${bucket}/${key}\0${id}`;
export const getPartsPrefix = (call: S3Request): string => `part/${call.query.uploadId}/`;
export const padPartNumber = (number: number | string): string => String(number).padStart(5, '0');
const getPartRowKey = (call: S3Request, number: number | string): string =>
  getPartsPrefix(call) + padPartNumber(number);

export function getUpload(call: S3Request): Upload {
  const upload = call.store.get<UploadRow>(getUploadRowKey(call, call.query.uploadId));
  if (!upload) throw createS3Error('NoSuchUpload');
  return upload.hasCrc ? { ...upload, checksum: { algorithm: 'CRC32', type: 'FULL_OBJECT' } } : upload;
}

export function parsePartNumber({ query }: S3Request): number {
  const number = Number(query.partNumber);
  if (Number.isInteger(number) && number >= 1 && number <= 10_000) return number;
  throw createS3Error('InvalidArgument', `partNumber must be from 1 to 10000, got ${query.partNumber}.`);
}

/** Every part has a CRC32, and a checksum of its upload's algorithm. */
const getPartChecksum = (part: Content, algorithm: Algorithm): string =>
  (algorithm === 'CRC32' ? toCrc32Checksum(part.crc) : part.checksum)?.value ?? '';

export function buildPartElements({ checksum }: Upload, part: Part): object {
  return {
    ETag: part.etag,
    LastModified: new Date(part.modifiedAt).toISOString(),
    ...(checksum && { [`Checksum${checksum.algorithm}`]: getPartChecksum(part, checksum.algorithm) }),
  };
}

export function savePart(call: S3Request, part: Part): Promise<void> {
  // The upload may have been completed or aborted while the part was being received.
  getUpload(call);
  return replaceContent(call, getPartRowKey(call, part.number), part);
}

export function createMultipartUpload(call: S3Request): S3Response {
  const algorithm = getChecksumAlgorithm(call);
  const checksum = algorithm && {
    algorithm,
    type: parseChecksumType(algorithm, getAmzHeader(call, 'x-amz-checksum-type')),
  };
  const id = randomUUID();
  const upload: Upload = {
    id,
    key: call.key,
    headers: getStoredHeaders(call),
    checksum,
    usesKms: requestsKms(call),
    startedAt: call.now(),
  };
  call.store.set(getUploadRowKey(call, id), upload);
  return {
    headers: checksum && { 'x-amz-checksum-algorithm': checksum.algorithm, 'x-amz-checksum-type': checksum.type },
    xml: { InitiateMultipartUploadResult: { Bucket: call.bucket, Key: call.key, UploadId: id } },
  };
}

export async function uploadPart(call: S3Request): Promise<S3Response> {
  const [{ checksum, usesKms }, number] = [getUpload(call), parsePartNumber(call)];
  const declaredAlgorithm = findDeclaredAlgorithm(call.headers);
  const isChecksumChecked = declaredAlgorithm || checksum?.type === 'COMPOSITE';
  if (checksum && isChecksumChecked && declaredAlgorithm !== checksum.algorithm) {
    throw createS3Error(
      'InvalidRequest',
      `The upload's checksum is ${checksum.algorithm}, but the part's is ${declaredAlgorithm ?? 'missing'}.`,
    );
  }
  const algorithm = checksum?.algorithm ?? declaredAlgorithm;
  const part = await receiveContent(call, { algorithm, usesKms }, (content) => savePart(call, { ...content, number }));
  return {
    headers: {
      etag: part.etag,
      ...(algorithm && { [getChecksumHeaderName(algorithm)]: getPartChecksum(part, algorithm) }),
    },
  };
}

function resolveListedParts(call: S3Request, { checksum }: Upload, listedParts: ListedPart[]): Part[] {
  const numbers = listedParts.map(({ PartNumber }) => Number(PartNumber));
  const isInOrder = (number: number, index: number): boolean =>
    checksum ? number === index + 1 : number > (numbers[index - 1] ?? 0);
  if (!numbers.every(isInOrder)) throw createS3Error('InvalidPartOrder');
  const algorithm = checksum?.algorithm ?? 'CRC32';
  return listedParts.map((listed, index) => {
    const part = call.store.get<Part>(getPartRowKey(call, listed.PartNumber));
    if (!part || !areEtagsEqual(listed.ETag ?? '', part.etag)) throw createS3Error('InvalidPart');
    const listedChecksum = listed[`Checksum${algorithm}`];
    if (listedChecksum && listedChecksum !== getPartChecksum(part, algorithm)) throw createS3Error('InvalidPart');
    if (part.size < MIN_PART_BYTES && index < listedParts.length - 1) throw createS3Error('EntityTooSmall');
    return part;
  });
}

async function computeListedComposite({ checksum }: Upload, listedParts: ListedPart[]): Promise<Checksum | undefined> {
  if (checksum?.type !== 'COMPOSITE') return undefined;
  const values = listedParts.map((listed) => {
    const value = listed[`Checksum${checksum.algorithm}`];
    if (value) return value;
    throw createS3Error(
      'InvalidRequest',
      `Part ${listed.PartNumber} is listed without its Checksum${checksum.algorithm}.`,
    );
  });
  return computeCompositeChecksum(checksum.algorithm, values);
}

function assertObjectChecksum({ headers }: S3Request, checksum: Checksum): void {
  const algorithm = findDeclaredAlgorithm(headers);
  if (!algorithm) return;
  const name = getChecksumHeaderName(algorithm);
  // Without the type, S3 takes a CRC32 or CRC32C for a composite checksum.
  const type = parseChecksumType(algorithm, headers['x-amz-checksum-type']);
  if (algorithm !== checksum.algorithm || type !== getChecksumType(checksum)) {
    throw createS3Error(
      'BadDigest',
      `${name} is ${type}, but the object's checksum is a ${getChecksumType(checksum)} ${checksum.algorithm}.`,
    );
  }
  assertDigest(name, headers[name]?.split('-')[0], checksum.value.split('-')[0]);
}

function concatenateParts(call: S3Request, upload: Upload, parts: Part[], composite: Checksum | undefined): Content {
  const size = parts.reduce((sum, part) => sum + part.size, 0);
  const expectedSize = call.headers['x-amz-mp-object-size'];
  if (expectedSize && Number(expectedSize) !== size)
    throw createS3Error(
      'InvalidRequest',
      `x-amz-mp-object-size is ${expectedSize}, but the parts total ${size} bytes.`,
    );
  const combineParts = (algorithm: Algorithm): Checksum =>
    combineCrcs(
      algorithm,
      parts.map((part) => ({ value: getPartChecksum(part, algorithm), size: part.size })),
    );
  const checksum = composite ?? combineParts(upload.checksum?.algorithm ?? 'CRC32');
  assertObjectChecksum(call, checksum);
  return {
    extents: parts.flatMap((part) => part.extents),
    size,
    crc: Buffer.from(combineParts('CRC32').value, 'base64').readUInt32BE(),
    checksum,
    etag: computeMultipartEtag(parts.map((part) => part.etag)),
    modifiedAt: call.now(),
  };
}

export async function completeMultipartUpload(call: S3Request): Promise<S3Response> {
  // Here a checksum header describes the object and not this request's body.
  const digests = new Digests({ 'x-amz-content-sha256': call.headers['x-amz-content-sha256'] });
  const document = await readXml<{ CompleteMultipartUpload: { Part?: ListedPart[] } }>(call, digests);
  const listedParts = document.CompleteMultipartUpload?.Part;
  const composite = await computeListedComposite(getUpload(call), listedParts ?? []);
  if (!listedParts) throw createS3Error('MalformedXML');
  // Nothing is awaited from here to the commit, which makes it atomic.
  const upload = getUpload(call);
  const parts = resolveListedParts(call, upload, listedParts);
  const object = { ...concatenateParts(call, upload, parts, composite), key: call.key, headers: upload.headers };
  checkWriteConditions(call);
  for (const part of parts) call.store.set(getPartRowKey(call, part.number), undefined);
  await Promise.all([commitObject(call, object, 'CompleteMultipartUpload'), deleteUpload(call)]);
  const result = { Bucket: call.bucket, Key: call.key, ETag: object.etag, ...buildChecksumElements(object.checksum) };
  return { xml: { CompleteMultipartUploadResult: result } };
}

export async function abortMultipartUpload(call: S3Request): Promise<S3Response> {
  await deleteUpload(call);
  return { status: 204 };
}

async function deleteUpload(call: S3Request): Promise<void> {
  call.store.set(getUploadRowKey(call, getUpload(call).id), undefined);
  for await (const part of call.store.listByPrefix<Part>(getPartsPrefix(call))) {
    await replaceContent(call, getPartRowKey(call, part.number), undefined);
  }
}
