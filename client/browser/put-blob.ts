import { createNetworkError, createStallError } from '../errors.ts';
import type { HttpRequest, HttpResponse } from '../http.ts';
import { fetchText } from './fetch-text.ts';

/** Without progress events a stall cannot be seen, so the timeout allows for a line of this speed. */
const MIN_BYTES_PER_MS = 16;

export function putBlob(request: HttpRequest<Blob>, onSent: (bytes: number) => void): Promise<HttpResponse> {
  if (globalThis.XMLHttpRequest) return putWithProgress(request, onSent);
  const { method, url, headers, body, stallMs, signal } = request;
  return fetchText({ method, url, headers, body, signal, stallMs: stallMs + Math.ceil(body.size / MIN_BYTES_PER_MS) });
}

/** `fetch` reports no upload progress, but is all that service workers and edge runtimes have. */
function putWithProgress(request: HttpRequest<Blob>, onSent: (bytes: number) => void): Promise<HttpResponse> {
  const { method, url, headers, body, stallMs, signal } = request;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const xhr = new XMLHttpRequest();
    const abort = (): void => xhr.abort();
    let stallTimer = setTimeout(abort, stallMs);
    xhr.upload.onprogress = ({ loaded }) => {
      clearTimeout(stallTimer);
      stallTimer = setTimeout(abort, stallMs);
      onSent(loaded);
    };
    xhr.onload = () => resolve({ status: xhr.status, text: xhr.responseText });
    xhr.onerror = () => reject(createNetworkError(url));
    xhr.onabort = () => reject(signal?.aborted ? signal.reason : createStallError(url));
    xhr.onloadend = () => {
      clearTimeout(stallTimer);
      signal?.removeEventListener('abort', abort);
    };
    signal?.addEventListener('abort', abort);
    xhr.open(method, url);
    for (const [name, value] of Object.entries(headers)) {
      if (name.toLowerCase() !== 'content-length') xhr.setRequestHeader(name, value);
    }
    xhr.send(body);
  });
}
