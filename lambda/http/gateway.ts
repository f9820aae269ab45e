import type { APIGatewayProxyEvent, APIGatewayProxyResult } from 'aws-lambda';
import type { HttpApp, HttpRequest } from './messages.ts';

export type GatewayHandler = (event: APIGatewayProxyEvent) => Promise<APIGatewayProxyResult>;

const splitPath = (path: string): string[] => path.split('/').filter(Boolean);
/** The gateway may have decoded the slashes of an id in `pathParameters`. */
const countSegments = (path: string): number => splitPath(path.replaceAll(/%2f/gi, '/')).length;

/**
 * `path` is still percent-encoded, and starts with any base path of a custom domain. `resource` gives the number of
 * segments that belong to the route.
 */
function getRouteSegments({ path, resource = path, pathParameters }: APIGatewayProxyEvent): string[] {
  const count = countSegments(resource.replace(/{(\w+)\+?}/g, (text, name) => pathParameters?.[name] ?? text));
  const segments = splitPath(path);
  while (countSegments(segments.join('/')) > count) segments.shift();
  return segments;
}

function toHttpRequest(event: APIGatewayProxyEvent): HttpRequest {
  const { httpMethod, headers, queryStringParameters, body, isBase64Encoded, requestContext } = event;
  return {
    method: httpMethod,
    path: `/${getRouteSegments(event).join('/')}`,
    externalPath: requestContext.path,
    query: queryStringParameters ?? {},
    headers: Object.fromEntries(Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), value])),
    body: Buffer.from(body ?? '', isBase64Encoded ? 'base64' : 'utf8'),
  };
}

/** Plain objects and not `Request` and `Response`, whose first use loads Node's whole fetch stack on a cold start. */
export function createGatewayHandler(app: HttpApp): GatewayHandler {
  return async (event) => {
    const { status, headers, body } = await app(toHttpRequest(event));
    return { statusCode: status, headers, body };
  };
}
