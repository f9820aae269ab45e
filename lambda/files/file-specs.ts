import standardTypes, { Mime } from 'mime/lite';
import otherTypes from 'mime/types/other.js';
import { getPartSize, limits } from '../../contract/limits.ts';
import { rowKeys } from '../../contract/table.ts';
import type { FileInput, FileSet } from '../../contract/types/orders.ts';
import { createInvalidError, createTooLargeError } from '../lib/errors.ts';
import type { FileRow, FileSpec } from '../model/file.ts';
import { deriveFileId } from '../model/file-ids.ts';
import type { OrderRow } from '../model/order.ts';

export const UNKNOWN_TYPE = 'application/octet-stream';

/** Such as Matroska and FLAC. Indexed lazily, to keep it out of most cold starts. */
let vendorTypes: Mime | undefined;

export function inferContentType(name: string): string {
  const standard = standardTypes.getType(name);
  if (standard) return standard;
  vendorTypes ??= new Mime(otherTypes);
  return vendorTypes.getType(name) ?? UNKNOWN_TYPE;
}

function buildFileSpec(input: FileInput, field: string): FileSpec {
  const { name, size, slot, sha256 } = input;
  // S3 verifies one checksum per object, and an unverified checksum must not be recorded.
  const crc32 = sha256 ? undefined : input.crc32;
  if (size > limits.fileBytes) throw createTooLargeError(`${field}.size`, `must be at most ${limits.fileBytes} bytes`);
  const multipart = input.multipart || size > limits.singlePutBytes;
  if (multipart && sha256)
    throw createInvalidError(`${field}.sha256`, 'cannot be checked on a multipart file; give crc32');
  const declaredType = input.contentType === UNKNOWN_TYPE ? undefined : input.contentType;
  const contentType = declaredType || inferContentType(name);
  // S3 refuses a multipart upload with no parts.
  return {
    name,
    size,
    contentType,
    slot,
    sha256,
    crc32,
    partSizeBytes: multipart && size > 0 ? getPartSize(size) : undefined,
  };
}

export function buildFileSpecs(inputs: readonly FileInput[], field: string): FileSpec[] {
  return inputs.map((input, index) => buildFileSpec(input, `${field}[${index}]`));
}

/** The rows of files that `order` numbers from `after + 1`. */
export function buildFileRows(order: OrderRow, set: FileSet, specs: readonly FileSpec[], after: number): FileRow[] {
  const shared = { orderId: order.id, accountId: order.accountId, status: 'PENDING' as const };
  const autoConfirm = (set === 'inputs' && order.autoConfirm) || undefined;
  const inspect = (set === 'inputs' && order.inspection !== undefined) || undefined;
  return specs.map((spec, index) => {
    const id = deriveFileId(order, set, after + index + 1);
    return { ...rowKeys.file(order.id, id), ...spec, ...shared, id, autoConfirm, inspect };
  });
}
