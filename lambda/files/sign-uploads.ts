import { getPartCount, limits, type Part, splitIntoParts } from '../../contract/limits.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { UploadGrant, UploadRequest } from '../../contract/types/orders.ts';
import { findMissingParts } from '../aws/multipart.ts';
import { sum } from '../lib/arrays.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { createInvalidError, createTooLargeError } from '../lib/errors.ts';
import { type FileRow, isStored } from '../model/file.ts';
import { readFiles } from '../model/order-queries.ts';
import type { Services } from '../services.ts';
import { ensureUpload, inspectUpload } from './multipart.ts';
import { assertAcceptsUploads, assertUploadRole } from './permissions.ts';
import { buildChecksumHeader, getUrlExpiry, signPart, signUpload } from './upload-urls.ts';

const DEFAULT_PART_URL_COUNT = 32;

const countParts = ({ size, partSizeBytes }: FileRow): number =>
  partSizeBytes ? getPartCount(size, partSizeBytes) : 0;

function validatePartRequest(file: FileRow, { parts, crc32s }: UploadRequest, field: string): void {
  const partCount = countParts(file);
  if (parts?.some((number) => number > partCount)) {
    throw createInvalidError(
      `${field}.parts`,
      partCount ? `this file has parts 1 to ${partCount}` : 'this file is not multipart',
    );
  }
  if (crc32s && crc32s.length !== parts?.length)
    throw createInvalidError(`${field}.crc32s`, 'must hold one checksum for each of parts');
}

async function signParts(
  services: Services,
  file: FileRow,
  plan: readonly Part[],
  numbers: number[],
  crc32s?: string[],
): Promise<Partial<UploadGrant>> {
  const upload = await ensureUpload(services, file, crc32s !== undefined);
  const partUrls: Record<string, string> = {};
  const partHeaders: Record<string, Record<string, string>> = {};
  for (const [index, number] of numbers.entries()) {
    const headers = upload.hasCrc32 ? buildChecksumHeader({ crc32: crc32s?.[index] }) : {};
    partUrls[number] = await signPart(services, file, upload.uploadId, plan[number - 1] as Part, headers);
    partHeaders[number] = headers;
  }
  return {
    partUrls,
    partHeaders: crc32s && partHeaders,
    expiresAt: getUrlExpiry(services, services.settings.uploadUrlSeconds),
  };
}

async function signFileUpload(services: Services, pending: FileRow, request: UploadRequest): Promise<UploadGrant> {
  const { id, partSizeBytes } = pending;
  if (isStored(pending)) return { id, status: 'STORED' };
  if (!partSizeBytes) return { id, status: 'PENDING', upload: await signUpload(services, pending) };

  const { file, parts: stored } =
    request.listStored === false ? { file: pending } : await inspectUpload(services, pending);
  if (isStored(file)) return { id, status: 'STORED' };
  const plan = splitIntoParts(file.size, partSizeBytes);
  const missing = new Set(findMissingParts(plan, stored ?? []));
  const storedParts = stored && plan.map(({ number }) => number).filter((number) => !missing.has(number));
  const partNumbers = request.parts ?? [...missing].slice(0, DEFAULT_PART_URL_COUNT);
  const signed =
    partNumbers.length > 0 ? await signParts(services, file, plan, partNumbers, request.crc32s) : { partUrls: {} };
  return { id, status: 'PENDING', partSizeBytes, storedParts, ...signed };
}

export async function signUploads(
  services: Services,
  caller: Caller,
  orderId: string,
  requests: readonly UploadRequest[],
): Promise<UploadGrant[]> {
  const { order, files } = await readFiles(
    services,
    caller,
    orderId,
    requests.map(({ id }) => id),
  );
  const fileRequests = requests.map((request, index) => ({ request, file: files[index] as FileRow }));
  fileRequests.forEach(({ request, file }, index) => {
    if (requests.findIndex(({ id }) => id === request.id) < index)
      throw createInvalidError(`files[${index}].id`, 'is named twice');
    assertUploadRole(caller, file);
    assertAcceptsUploads(order, file);
    validatePartRequest(file, request, `files[${index}]`);
  });
  const urlCount = sum(
    fileRequests.map(
      ({ request, file }) => request.parts?.length ?? (Math.min(countParts(file), DEFAULT_PART_URL_COUNT) || 1),
    ),
  );
  if (urlCount > limits.urlsPerCall)
    throw createTooLargeError('files', `one call signs at most ${limits.urlsPerCall} URLs`);
  return mapConcurrently(fileRequests, ({ request, file }) => signFileUpload(services, file, request));
}
