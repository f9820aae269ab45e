import { hash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import mime from 'mime/lite';
import type { Services } from '../services.ts';
import type { HttpRequest, HttpResponse } from './messages.ts';

const PAGES: Record<string, string> = { '/': 'index.html', '/docs': 'docs.html' };

function buildContentSecurityPolicy({ primary, replica }: Services, inlineScript: string): string {
  const stores = [...new Set([primary.origin, replica.origin])].join(' ');
  return [
    "default-src 'none'",
    // The uploader's hasher is WebAssembly.
    `script-src 'self' 'wasm-unsafe-eval' 'sha256-${hash('sha256', inlineScript, 'base64')}'`,
    "style-src 'self'",
    "img-src 'self' data:",
    `connect-src 'self' ${stores}`,
    // Each download starts in a hidden frame.
    `frame-src ${stores}`,
    "base-uri 'self'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; ');
}

/** The API's root relative to the page, so that it holds under a prefix that the function never sees. */
function getRelativeRoot({ path, externalPath }: HttpRequest): string {
  const lastSegment = externalPath.slice(externalPath.lastIndexOf('/') + 1);
  if (path !== '/') return lastSegment ? './' : '../';
  return lastSegment ? `./${lastSegment.replace(/[^\w.~%-]/g, '')}/` : './';
}

/** Corrects `<base>` from the browser's own URL, because a proxy may rewrite the last segment or a trailing slash. */
function buildBaseScript({ path }: HttpRequest): string {
  const pageSuffix = path === '/' ? String.raw`/\/*$/` : String.raw`/\/[^/]+\/*$/`;
  return `document.querySelector('base').href=location.origin+location.pathname.replace(${pageSuffix},'/')`;
}

/** Serves the console, the API reference and the OpenAPI document: the text files directly in `directory`. */
export function createPageServer(
  services: Services,
  directory: string,
): (request: HttpRequest) => HttpResponse | undefined {
  return (request) => {
    const name = PAGES[request.path] ?? request.path.slice(1);
    if (request.method !== 'GET' || !readdirSync(directory).includes(name)) return undefined;
    const text = readFileSync(join(directory, name), 'utf8');
    const baseScript = buildBaseScript(request);
    const headers = {
      'content-type': `${mime.getType(name)}; charset=utf-8`,
      'cache-control': /-[0-9A-Z]{8}\./.test(name) ? 'public, max-age=31536000, immutable' : 'no-cache',
      'content-security-policy': buildContentSecurityPolicy(services, baseScript),
      'referrer-policy': 'no-referrer',
      'x-content-type-options': 'nosniff',
    };
    const head = `<head><base href="${getRelativeRoot(request)}"><script>${baseScript}</script>`;
    return { status: 200, headers, body: name.endsWith('.html') ? text.replace('<head>', () => head) : text };
  };
}
