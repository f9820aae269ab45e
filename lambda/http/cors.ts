import type { HttpApp } from './messages.ts';

const PREFLIGHT_HEADERS = {
  'access-control-allow-methods': 'GET, PUT, POST, PATCH, DELETE',
  'access-control-allow-headers': 'authorization, content-type, idempotency-key',
  'access-control-max-age': '7200',
};

export function withCors(origins: readonly string[], app: HttpApp): HttpApp {
  return async (request) => {
    const { origin } = request.headers;
    const isPreflight = request.method === 'OPTIONS';
    const response = isPreflight ? { status: 204, headers: {}, body: '' } : await app(request);
    const isAllowed = origin !== undefined && (origins.includes('*') || origins.includes(origin));
    const corsHeaders = isAllowed && {
      'access-control-allow-origin': origin,
      'access-control-expose-headers': 'retry-after',
      ...(isPreflight && PREFLIGHT_HEADERS),
    };
    return { ...response, headers: { ...response.headers, ...corsHeaders, vary: 'Origin' } };
  };
}
