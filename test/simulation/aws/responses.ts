import { toXml } from '../../../localstack/embedded/emulators/s3/request.ts';

export interface HttpResponse {
  status: number;
  headers?: Record<string, unknown>;
  body?: string | Buffer;
  /** The error's code, for the trace. */
  code?: string;
}

export const createJsonResponse = (output = {}): HttpResponse => ({ status: 200, body: JSON.stringify(output) });

/** An error response in the protocol of `service`. */
export function createErrorResponse(
  { service, operation },
  { status, code, message = code, fields = {} },
): HttpResponse {
  if (service !== 's3') return { status, code, body: JSON.stringify({ __type: code, message, ...fields }) };
  return { status, code, body: operation === 'HeadObject' ? '' : toXml({ Error: { Code: code, Message: message } }) };
}
