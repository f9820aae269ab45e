import { hash } from 'node:crypto';
import { createErrorResponse } from '../aws/responses.ts';

// Wrong responses of a store. Each function returns the `RequestFault` for one request.

const MAINTENANCE_PAGE = '<html><body><h1>Down for maintenance</h1></body></html>';
const LISTING_ENTRIES = /<(Contents|Version|DeleteMarker|Upload|Part|Next\w+)>.*?<\/\1>/g;

/** A proxy responds in place of the store. A page that is served from a file has an ETag of its own. */
export function serveMaintenancePage(call, { hasEtag = false } = {}) {
  const headers = {
    'content-type': 'text/html',
    'content-length': MAINTENANCE_PAGE.length,
    ...(hasEtag && { etag: '"5f3c1a2b-37"' }),
  };
  return { failBefore: { status: 200, headers, body: call.method === 'HEAD' ? '' : MAINTENANCE_PAGE } };
}

export function flipBit(bytes: Buffer) {
  const flipped = Buffer.from(bytes);
  flipped[flipped.length >> 1] ^= 1;
  return flipped;
}

/** The store ignores the request's digests, stores one flipped bit, and returns the MD5 of what it stored. */
export function storeFlippedBit(call) {
  call.body = flipBit(call.body);
  call.fault = 'flipped bit';
  for (const name of Object.keys(call.headers)) if (name.startsWith('x-amz-checksum-')) delete call.headers[name];
  // A presigned URL's signature covers the headers that were removed.
  delete call.query['X-Amz-Signature'];
  call.headers['content-md5'] = hash('md5', call.body, 'base64');
  call.headers['x-amz-content-sha256'] = 'UNSIGNED-PAYLOAD';
  return {};
}

/** The SDK detects an error inside a 200 only if the body ends in `</Error>`. This one resolves with no ETag. */
export function serveUndetectedError(call, timing: 'failBefore' | 'failAfter' = 'failBefore') {
  const response = createErrorResponse(call, { status: 200, code: 'InternalError' });
  return { [timing]: { ...response, body: `${response.body}\n` } };
}

/** Returns a page with no entries that is marked as truncated and has no continuation marker. */
export function truncateListing() {
  const truncateXml = (xml: string) =>
    xml.replace(LISTING_ENTRIES, '').replace('IsTruncated>false', 'IsTruncated>true');
  return { mapResponse: (response) => ({ ...response, body: truncateXml(response.body) }) };
}

/** A full store rejects writes, and still serves reads, listings and deletions. */
export function rejectWriteAsFull(call) {
  if (call.method === 'PUT' || call.method === 'POST')
    return {
      name: 'full replica outage',
      failBefore: createErrorResponse(call, { status: 507, code: 'XMinioStorageFull' }),
    };
}
