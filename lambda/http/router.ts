import { type Route, routes } from '../../contract/routes.ts';
import type { RouteName } from '../../contract/types/api.ts';
import { createAuthorizer } from '../access/authorize.ts';
import { createNotFoundError } from '../lib/errors.ts';
import { memoize } from '../lib/memoize.ts';
import type { Services } from '../services.ts';
import { runCommand } from './command.ts';
import { withCors } from './cors.ts';
import type { Command, Handlers, InputValidator, Query, RequestContext } from './handler.ts';
import { parseJsonBody } from './json-body.ts';
import {
  buildJsonResponse,
  buildProblemResponse,
  type HttpApp,
  type HttpRequest,
  type HttpResponse,
} from './messages.ts';

export interface AppOptions<Names extends RouteName> {
  handlers: Handlers<Names>;
  validator: InputValidator;
  /** Serves static pages, which need no credential. */
  servePage?: (request: HttpRequest) => HttpResponse | undefined;
}

/** Longer than any id, and far below the longest key that DynamoDB takes. */
const MAX_PARAM_CHARS = 300;

function decodeParams(encoded: Record<string, string> = {}): Record<string, string> {
  try {
    const entries = Object.entries(encoded).map(([name, value]) => [name, decodeURIComponent(value)] as const);
    if (entries.every(([, value]) => value.length <= MAX_PARAM_CHARS)) return Object.fromEntries(entries);
  } catch {
    // A malformed percent-encoding identifies no resource.
  }
  throw createNotFoundError('path');
}

export function createApp<Names extends RouteName>(services: Services, options: AppOptions<Names>): HttpApp {
  const authorize = createAuthorizer(services);
  const compiledRoutes = (Object.keys(options.handlers) as Names[]).map((name) => {
    const route: Route = routes[name];
    return { name, route, pattern: new RegExp(`^${route.path.replace(/{(\w+)}/g, '(?<$1>[^/]+)')}$`) };
  });

  async function handleRequest(request: HttpRequest): Promise<HttpResponse> {
    const match = compiledRoutes.find(
      ({ route, pattern }) => route.method === request.method && pattern.test(request.path),
    );
    if (!match) {
      const page = options.servePage?.(request);
      if (!page) throw createNotFoundError(`route: ${request.method} ${request.path.slice(0, MAX_PARAM_CHARS)}`);
      return page;
    }
    const { name, route, pattern } = match;
    const readJson = memoize(() => parseJsonBody(request.body));
    const readBody = memoize(() => options.validator.validateBody(name, readJson));
    const context = {
      services,
      caller: await authorize(route, request.headers.authorization),
      params: decodeParams(pattern.exec(request.path)?.groups),
      query: options.validator.validateQuery?.(name, request.query),
      get body(): unknown {
        return readBody();
      },
    } as RequestContext<RouteName>;
    const handler = options.handlers[name] as Query<RouteName> | Command<RouteName, unknown>;
    const result =
      typeof handler === 'function'
        ? handler(context)
        : runCommand({ name, command: handler, context, request, readJson });
    return buildJsonResponse(route.status ?? 200, await result);
  }

  const respond: HttpApp = (request) =>
    handleRequest(request).catch((error) => buildProblemResponse(services.log, error));

  return withCors(services.settings.corsOrigins, async (request) =>
    request.method === 'HEAD' ? { ...(await respond({ ...request, method: 'GET' })), body: '' } : respond(request),
  );
}
