import { createNetworkError, createStallError } from '../errors.ts';
import type { HttpRequest, HttpResponse } from '../http.ts';

export async function fetchText({
  url,
  stallMs,
  signal,
  ...init
}: HttpRequest<BodyInit | undefined>): Promise<HttpResponse> {
  const timeout = AbortSignal.timeout(stallMs);
  try {
    const response = await fetch(url, { ...init, signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
    return { status: response.status, text: await response.text(), retryAfter: response.headers.get('retry-after') };
  } catch (error) {
    signal?.throwIfAborted();
    throw timeout.aborted ? createStallError(url) : createNetworkError(url, error);
  }
}
