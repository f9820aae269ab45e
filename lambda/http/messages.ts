import { errors, type Problem } from '../../contract/errors.ts';
import { isTransientError } from '../aws/errors.ts';
import { ApiError, toErrorInfo } from '../lib/errors.ts';
import type { Log } from '../services.ts';

export interface HttpRequest {
  method: string;
  /** Still percent-encoded, and without the gateway's stage. */
  path: string;
  /** `path` as the gateway received it, such as `/prod/docs`. A proxy may have removed a further prefix. */
  externalPath: string;
  query: Record<string, string | undefined>;
  /** Names in lower case. */
  headers: Record<string, string | undefined>;
  body: Buffer;
}

export interface HttpResponse {
  status: number;
  headers: Record<string, string>;
  body: string;
}

export type HttpApp = (request: HttpRequest) => Promise<HttpResponse>;

/** Responses contain keys and signed URLs. */
const PRIVATE_HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };

export function buildJsonResponse(status: number, value: unknown): HttpResponse {
  if (value === undefined) return { status, headers: PRIVATE_HEADERS, body: '' };
  return { status, headers: { ...PRIVATE_HEADERS, 'content-type': 'application/json' }, body: JSON.stringify(value) };
}

function toApiError(cause: unknown): ApiError {
  if (cause instanceof ApiError) return cause;
  if (isTransientError(cause))
    return new ApiError('unavailable', 'A backing service is unavailable. Retry the request.', { cause });
  return new ApiError('internal', "An internal error occurred. The operator's logs have the details.", { cause });
}

export function buildProblemResponse(log: Log, error: unknown): HttpResponse {
  const { code, message: detail, field, expiresAt, orderId, rejected, cause } = toApiError(error);
  const { status, title } = errors[code];
  if (code === 'internal')
    log.error('A request failed', { cause: toErrorInfo(cause), stack: (cause as Error | undefined)?.stack });
  if (code === 'unavailable') log.warn(detail, { cause: cause && toErrorInfo(cause) });
  const problem: Problem = {
    type: `urn:tollgate:problem:${code}`,
    title,
    status,
    code,
    detail,
    field,
    expiresAt,
    orderId,
    rejected,
  };
  const statusHeaders = {
    ...(status === 503 && { 'retry-after': '1' }),
    ...(status === 401 && { 'www-authenticate': 'Bearer' }),
  };
  return {
    status,
    headers: { ...PRIVATE_HEADERS, ...statusHeaders, 'content-type': 'application/problem+json' },
    body: JSON.stringify(problem),
  };
}
