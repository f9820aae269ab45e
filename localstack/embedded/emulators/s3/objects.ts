import { createNotImplementedError } from '../errors.ts';
import { sliceExtents } from './blobs.ts';
import {
  checkWriteConditions,
  commitObject,
  getObjectId,
  getStoredHeaders,
  NOT_LATIN_1,
  receiveContent,
  replaceContent,
  requestsKms,
  requireObject,
} from './catalog.ts';
import { buildChecksumHeaders } from './checksums.ts';
import { evaluateReadConditions } from './conditions.ts';
import { createS3Error } from './errors.ts';
import { getAmzHeader, readXml, type S3Request, type S3Response } from './request.ts';

export async function putObject(call: S3Request): Promise<S3Response> {
  checkWriteConditions(call);
  const { etag, checksum } = await receiveContent(call, { usesKms: requestsKms(call) }, (content) =>
    commitObject(call, { ...content, key: call.key, headers: getStoredHeaders(call) }, 'Put'),
  );
  return { headers: { etag, ...buildChecksumHeaders(checksum) } };
}

/** S3 ignores a Range header that it cannot parse. */
export function parseRange(header: string | undefined, total: number): { start: number; size: number } | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? '') ?? [];
  if ((!first && !last) || (first && last && Number(last) < Number(first))) return undefined;
  const start = first ? Number(first) : Math.max(total - Number(last), 0);
  const end = first && last ? Math.min(Number(last) + 1, total) : total;
  if (start >= total) throw createS3Error('InvalidRange');
  return { start, size: end - start };
}

function getHeaderOverrides({ query }: S3Request): Record<string, string> {
  const overrides = Object.entries(query).filter(([name]) =>
    /^response-(content-(?!length)|cache-|expires)/.test(name),
  );
  return Object.fromEntries(
    overrides.map(([name, value = '']) => {
      if (NOT_LATIN_1.test(value)) throw createS3Error('InvalidArgument', `${name} must be Latin-1 text.`);
      return [name.slice('response-'.length), value];
    }),
  );
}

function checkVersion(versionId = 'null'): void {
  if (versionId !== 'null') throw createS3Error('InvalidArgument', 'Invalid version id specified');
}

/** Also handles HEAD. */
export function getObject(call: S3Request): S3Response {
  checkVersion(call.query.versionId);
  const object = requireObject(call, getObjectId(call));
  const validators = { etag: object.etag, 'last-modified': new Date(object.modifiedAt).toUTCString() };
  if (evaluateReadConditions(call, object) === 'not-modified') return { status: 304, headers: validators };
  const range = parseRange(call.headers.range, object.size);
  const { start, size } = range ?? { start: 0, size: object.size };
  const headers = {
    ...object.headers,
    ...getHeaderOverrides(call),
    ...(range && { 'content-range': `bytes ${start}-${start + size - 1}/${object.size}` }),
    ...(!range && getAmzHeader(call, 'x-amz-checksum-mode') === 'ENABLED' && buildChecksumHeaders(object.checksum)),
    ...validators,
    'accept-ranges': 'bytes',
    'content-length': size,
  };
  const body = call.request.method === 'GET' ? call.blobs.read(sliceExtents(object.extents, start, size)) : undefined;
  return { status: range ? 206 : 200, headers, body };
}

export async function deleteObject(call: S3Request): Promise<S3Response> {
  checkVersion(call.query.versionId);
  if (call.headers['if-match']) throw createNotImplementedError('conditional deletes');
  await replaceContent(call, getObjectId(call), undefined);
  return { status: 204 };
}

export async function deleteObjects(call: S3Request): Promise<S3Response> {
  const document = await readXml<{
    Delete: { Object?: { Key: string; VersionId?: string; ETag?: string }[]; Quiet?: string };
  }>(call);
  const { Object: objects, Quiet } = document.Delete ?? {};
  if (!objects || objects.length > 1000) throw createS3Error('MalformedXML');
  if (objects.some(({ ETag }) => ETag)) throw createNotImplementedError('conditional deletes');
  for (const { VersionId } of objects) checkVersion(VersionId);
  await Promise.all(
    objects.map(({ Key }) => replaceContent(call, getObjectId({ bucket: call.bucket, key: Key }), undefined)),
  );
  return { xml: { DeleteResult: { Deleted: Quiet === 'true' ? [] : objects } } };
}
