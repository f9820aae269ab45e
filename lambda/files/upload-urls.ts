import { limits, type Part } from '../../contract/limits.ts';
import { getObjectKey } from '../../contract/object-keys.ts';
import type { OrderFile, Upload } from '../../contract/types/orders.ts';
import { hexToBase64 } from '../aws/checksums.ts';
import { SECOND_MS, toIsoString } from '../lib/clock.ts';
import { type FileRow, toFileResponse } from '../model/file.ts';
import type { Services } from '../services.ts';

type Headers = Record<string, string>;

export function getUrlExpiry({ clock }: Services, expiresInSeconds: number): string {
  // A signature's date has no fraction of a second.
  return toIsoString((Math.floor(clock.now() / SECOND_MS) + expiresInSeconds) * SECOND_MS);
}

/** S3 takes one checksum a request. */
export function buildChecksumHeader({ sha256, crc32 }: { sha256?: string; crc32?: string }): Headers {
  if (sha256) return { 'x-amz-checksum-sha256': hexToBase64(sha256) };
  return crc32 ? { 'x-amz-checksum-crc32': hexToBase64(crc32) } : {};
}

/** Content-Length is signed but not returned: every HTTP client sets it, and browsers forbid setting it. */
function signPut(
  services: Services,
  file: FileRow,
  sizeBytes: number,
  headers: Headers,
  query?: Headers,
): Promise<string> {
  return services.primary.presign({
    method: 'PUT',
    key: getObjectKey(file.orderId, file.id),
    query,
    headers: { ...headers, 'content-length': String(sizeBytes) },
    expiresInSeconds: services.settings.uploadUrlSeconds,
  });
}

export async function signUpload(services: Services, file: FileRow): Promise<Upload> {
  const headers = { 'content-type': file.contentType, 'if-none-match': '*', ...buildChecksumHeader(file) };
  const expiresAt = getUrlExpiry(services, services.settings.uploadUrlSeconds);
  return { method: 'PUT', url: await signPut(services, file, file.size, headers), headers, expiresAt };
}

export function signPart(
  services: Services,
  file: FileRow,
  uploadId: string,
  part: Part,
  headers: Headers,
): Promise<string> {
  return signPut(services, file, part.sizeBytes, headers, { uploadId, partNumber: String(part.number) });
}

export function toFileResponsesWithUrls(services: Services, files: readonly FileRow[]): Promise<OrderFile[]> {
  return Promise.all(
    files.map(async (file, index) => {
      const needsUrl = index < limits.urlsInCreateResponse && file.status === 'PENDING' && !file.partSizeBytes;
      return { ...toFileResponse(file), upload: needsUrl ? await signUpload(services, file) : undefined };
    }),
  );
}
