import { getObjectId } from '../../../localstack/embedded/emulators/s3/catalog.ts';
import { createS3Error } from '../../../localstack/embedded/emulators/s3/errors.ts';

const omitHeaders = (headers = {}, names: RegExp) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !names.test(name)));

/** Serves `call` without the named request headers, and returns no `x-amz-checksum-*` header. */
async function serveWithoutChecksums(call, serve, ignoredHeaders: RegExp) {
  const response = await serve({ ...call, headers: omitHeaders(call.headers, ignoredHeaders) });
  return { ...response, headers: omitHeaders(response.headers, /^x-amz-checksum-/) };
}

async function serveAsGcs(call, serve) {
  if (call.operation === 'DeleteObject' && !call.query.versionId && !call.store.get(getObjectId(call)))
    throw createS3Error('NoSuchKey');
  const response = await serveWithoutChecksums(call, serve, /^(if-none-match|x-amz-checksum-)/);
  const listing = response.xml?.ListVersionsResult;
  if (listing && call.headers['x-amz-interop-list-objects-format'] !== 'enabled') {
    listing.Version = listing.Version.map(({ VersionId, ...version }) => ({ ...version, Generation: VersionId }));
  }
  return response;
}

/** Ways in which an S3-compatible store differs from S3 on every request. Each wraps the emulator's operation. */
export const DIALECTS = {
  s3: (call, serve) => serve(call),
  gcs: serveAsGcs,
  /** Ignores `Content-MD5` and returns random ETags, so only reading an object back verifies it. */
  opaque: (call, serve) => {
    const headers = { ...call.headers, 'x-amz-server-side-encryption': 'aws:kms' };
    return serveWithoutChecksums({ ...call, headers }, serve, /^(content-md5|x-amz-checksum-)/);
  },
};
