import { openRequest, toTransportError } from '../../../../client/node/http.ts';
import { CliError } from '../../../errors.ts';
import { type DoctorContext, requireOrder } from './context.ts';

const STALL_MS = 15_000;

/** Sends the CORS preflight for `method` and `headerNames`, and evaluates the response as a browser does. */
async function checkPreflight(
  { origin, signal }: DoctorContext,
  url: string,
  method: string,
  headerNames: string[],
): Promise<string> {
  const headers = {
    origin,
    'access-control-request-method': method,
    'access-control-request-headers': headerNames.join(','),
  };
  const request = { method: 'OPTIONS', url, headers, signal, stallMs: STALL_MS };
  const response = await openRequest({ ...request, body: async (outgoing) => outgoing.end() }).catch((error) => {
    throw toTransportError(error, request);
  });
  response.resume();
  const isListed = (headerSuffix: string, value: string): boolean =>
    String(response.headers[`access-control-allow-${headerSuffix}`] ?? '')
      .split(',')
      .some((allowed) => ['*', value.toLowerCase()].includes(allowed.trim().toLowerCase()));
  const isAllowed =
    isListed('origin', origin) && isListed('methods', method) && headerNames.every((name) => isListed('headers', name));
  const { host } = new URL(url);
  if (isAllowed && (response.statusCode ?? 0) < 300) return `${host} allows ${origin}`;
  throw new CliError(
    `${host} rejected the CORS preflight for ${method} from ${origin}.`,
    `Add "${origin}" to the setting corsOrigins, then deploy or restart.`,
  );
}

export async function checkApiCors(context: DoctorContext): Promise<string> {
  const { url } = context.tollgate;
  if (new URL(url).origin === context.origin) return 'same origin as the console; pass --origin to check another';
  return checkPreflight(context, `${url}/v1/orders`, 'POST', ['authorization', 'content-type', 'idempotency-key']);
}

export function checkBucketCors(context: DoctorContext): Promise<string> {
  const upload = requireOrder(context).files[0]?.upload;
  if (!upload) throw new CliError('The createOrder response has no upload URL.');
  // Browsers set Content-Length themselves and omit it from the preflight.
  const headerNames = Object.keys(upload.headers).filter((name) => name.toLowerCase() !== 'content-length');
  return checkPreflight(context, upload.url, upload.method, headerNames);
}
