import { Hono, type HonoRequest } from 'hono';
import { Tollgate } from '../../../client/node/index.ts';
import { createProblemResponse } from '../runner/gateway.ts';
import type { ResourceScope } from '../runner/resource-scope.ts';
import { raceConfirms } from './confirm-race.ts';
import { DemoWorker } from './worker.ts';

/** Mount behind admin authorization. These routes call the public API at `url` with the caller's key. */
export function createDemoRoutes(url: string, scope: ResourceScope): Hono {
  const worker = new DemoWorker(scope);
  const createClient = (request: HonoRequest): Tollgate =>
    new Tollgate({ url, key: request.header('authorization')?.split(/\s+/).at(-1) });
  return new Hono()
    .on(['GET', 'PUT'], '/worker', async ({ req }) => {
      if (req.method === 'PUT') {
        const state = (await req.json<{ state?: unknown } | null>())?.state;
        if (state === 'on') worker.start(createClient(req));
        else if (state === 'off') worker.stop();
        else
          return createProblemResponse(
            'invalid_input',
            `state must be on or off (received ${JSON.stringify(state)}).`,
            'state',
          );
      }
      return Response.json({ state: worker.state });
    })
    .post('/confirm-race', ({ req }) =>
      raceConfirms(createClient(req)).then(
        (race) => Response.json(race),
        (error: Error) => createProblemResponse('wrong_state', `The confirm race failed. ${error.message}`),
      ),
    );
}
