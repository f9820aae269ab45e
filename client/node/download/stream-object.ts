import type { IncomingMessage } from 'node:http';
import { formatRangeHeader } from '../../../contract/byte-range.ts';
import { hasCode, TollgateError } from '../../errors.ts';
import { DEFAULT_STALL_MS } from '../../http.ts';
import type { ByteRange } from '../../upload/source.ts';
import { openRequest, toTransportError } from '../http.ts';

/** Streams the object at a presigned `url`, or only `range` of it. */
export async function* streamObject(url: string, range?: ByteRange, signal?: AbortSignal): AsyncGenerator<Buffer> {
  const headers = { ...(range && { range: formatRangeHeader(range) }) };
  let response: IncomingMessage | undefined;
  try {
    const request = { method: 'GET', url, headers, signal, stallMs: DEFAULT_STALL_MS };
    response = await openRequest({ ...request, body: async (outgoing) => outgoing.end() });
    const status = response.statusCode;
    if (status !== (range ? 206 : 200))
      throw new TollgateError('store_refused', `The store returned HTTP ${status}; expected ${range ? 206 : 200}`, {
        status,
      });
    yield* response;
  } catch (error) {
    response?.destroy();
    const transportError = toTransportError(error, { url, signal });
    if (!response || !hasCode(transportError, 'network')) throw transportError;
    // `status` distinguishes a truncated body from a failure to connect.
    throw new TollgateError('network', transportError.message, { status: response.statusCode });
  }
}
