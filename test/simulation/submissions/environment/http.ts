import { routes } from '../../../../contract/routes.ts';
import { SECOND } from '../../engine/scheduler.ts';

/** No socket is opened: `transmitRequest` hands requests to the simulated gateway. */
export const API_URL = 'https://api.example.com';

const ROUTE_PATTERNS = Object.entries(routes).map(([route, { method, path }]) => ({
  route,
  pattern: new RegExp(`^${method} ${path.replace(/{\w+}/g, '([^/]+)')}$`),
}));

/** Routes the tabs' requests to the gateway and to S3, and logs each API request with the server's response. */
export function createHttp(sim, onResponse) {
  const { scheduler, random } = sim;
  const requests = [];

  function createRequest(init) {
    const { origin, pathname, search } = new URL(init.url);
    if (origin !== API_URL) return { ...init, route: 'putObject' };
    const target = `${init.method} ${pathname}`;
    const { route, pattern } = ROUTE_PATTERNS.find(({ pattern }) => pattern.test(target));
    const [, resourceId] = pattern.exec(target);
    return { ...init, route, resourceId, path: pathname + search };
  }

  async function callGateway(request) {
    const { method, path, headers, body, route, sender } = request;
    request.receivedAt = scheduler.now;
    const { invocation, ...response } = await sim.lambda.callGateway({ method, path, headers, body }, route);
    const output = response.text ? JSON.parse(response.text) : undefined;
    Object.assign(request, { status: response.status, output, invocation, respondedAt: scheduler.now });
    invocation.request = request;
    requests.push(request);
    const summary = [response.status, output?.code ?? output?.status, output?.id].filter(Boolean).join(' ');
    sim.logTrace(`${sender} ${invocation.label} ${path} ${method === 'GET' ? '' : body?.slice(0, 80)}: ${summary}`);
    onResponse(request);
    return response;
  }

  async function callStore(request) {
    const { status, body = '' } = await sim.network.fetchSigned(request.method, request, Buffer.from(request.body));
    return status === 0 ? undefined : { status, text: String(body) };
  }

  /** Calls `onEnd` with the response, or with `undefined` if the connection failed. */
  function transmitRequest(request, onEnd) {
    const getLatencyMs = () => random.nextInt(2, 20);
    const scheduleResponse = (response?: object) =>
      scheduler.scheduleStep(getLatencyMs(), undefined, () => onEnd(response));
    const injectsFault = (fault: string) =>
      context.faultRate > 0 && random.nextBoolean(context.faultRate) && countFault(fault);
    if (injectsFault('request lost')) return scheduleResponse();
    // The client sees a reset and retries, and the first request arrives afterwards.
    const isDelayed = injectsFault('request delivered after a reset');
    request.isDelayed = isDelayed;
    if (isDelayed) scheduleResponse();
    scheduler.spawn(isDelayed ? random.nextLogUniform(50, 20 * SECOND) : getLatencyMs(), async () => {
      const response = await (request.path ? callGateway : callStore)(request);
      if (!isDelayed) scheduleResponse(injectsFault('response lost') ? undefined : response);
    });
  }

  function countFault(fault: string) {
    sim.incrementCounter(fault);
    sim.logTrace(fault);
    return true;
  }

  const context = { requests, faultRate: 0, createRequest, callGateway, transmitRequest };
  return context;
}
