import { createCaller } from '../../support/caller.ts';
import { MINUTE } from '../engine/scheduler.ts';

/** Enough to outlast the longest outage. */
const MAX_ATTEMPTS = 300;

/** The actors' requests and responses. The model's only other input is the history of the table and the stores. */
export function createActorLog() {
  return {
    accounts: [],
    /** By id. Each has its plan, its files with their expected bytes, and the exchanges on its routes. */
    orders: new Map(),
    exchanges: [],
    /** Bodies of the messages that the worker took from the jobs queue. */
    jobs: [],
  };
}

export const sleepWithBackoff = ({ scheduler, random }, retryCount: number) =>
  scheduler.sleep(Math.min(100 * 3 ** retryCount, 2 * MINUTE) * (0.5 + random.nextFloat()));

/**
 * An API client that records every exchange in `actorLog`. `callWithRetries` retries until the status is not a 5xx, and
 * sets `wasRetried` on the exchange if an earlier request may have taken effect.
 */
export function createActor(sim, actorLog, key: string, identity: { role: string; accountId?: string }) {
  async function callOnce(route: string, ...args) {
    const requestedAt = sim.scheduler.now;
    const transport = (request) => sim.lambda.callGateway(request, route);
    const { invocation, ...response } = await createCaller(transport, key).try(route, ...args);
    const { status, body } = sim.tryInjectFault('lost API response') ? { status: 504 } : response;
    const exchange = {
      ...identity,
      route,
      args,
      status,
      body,
      requestedAt,
      respondedAt: sim.scheduler.now,
      invocation,
    };
    actorLog.exchanges.push(exchange);
    actorLog.orders.get(args[0])?.exchanges.push(exchange);
    sim.logTrace(
      `${invocation.label} ${typeof args[0] === 'string' ? args[0] : ''} returned ${status} ${body?.code ?? body?.status ?? ''}`,
    );
    return exchange;
  }

  async function callWithRetries(route: string, ...args) {
    for (let retryCount = 0; retryCount < MAX_ATTEMPTS; retryCount++) {
      const exchange = await callOnce(route, ...args);
      if (exchange.status < 500) return Object.assign(exchange, { wasRetried: retryCount > 0 });
      await sleepWithBackoff(sim, retryCount);
    }
    throw new Error(`${route} ${args[0]} returned a 5xx in all ${MAX_ATTEMPTS} attempts.`);
  }

  return { ...identity, callOnce, callWithRetries };
}
