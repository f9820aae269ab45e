import { Hono } from 'hono';
import { authenticateCaller } from './api-calls.ts';
import { createProblemResponse } from './gateway.ts';
import type { Invocable } from './local-function.ts';
import { type ReplicaSwitch, replicaStates } from './replica-switch.ts';

/** Admin routes of the local stack. `replica` is undefined if the replica is on an external server. */
export function createLocalRoutes(
  { api, sweep }: Record<'api' | 'sweep', Invocable>,
  replica: ReplicaSwitch | undefined,
): Hono {
  const app = new Hono().use(async ({ req }, next) => {
    const caller = await authenticateCaller(api, req.header('authorization') ?? '');
    if (!caller) return createProblemResponse('unauthenticated', 'Send an admin key as a bearer token.');
    return caller.role === 'admin'
      ? next()
      : createProblemResponse('forbidden', 'Only an admin may control the local stack.');
  });
  return app.on(['GET', 'PUT'], '/replica', async ({ req }) => {
    if (!replica)
      return createProblemResponse('wrong_state', 'The replica is on an external server, so its state cannot be set.');
    if (req.method === 'PUT') {
      const body = await req.json<{ state?: unknown } | null>();
      const state = replicaStates.find((candidate) => candidate === body?.state);
      if (!state)
        return createProblemResponse(
          'invalid_input',
          `state must be one of ${replicaStates.join(', ')} (received ${JSON.stringify(body?.state)}).`,
          'state',
        );
      const isRecovering = replica.state === 'down' && state !== 'down';
      replica.state = state;
      // Only a sweep resumes suspended copies. If this one fails, the next scheduled one does.
      if (isRecovering) sweep.invoke({}).catch(() => {});
    }
    return Response.json({ state: replica.state });
  });
}
