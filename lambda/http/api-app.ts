import type { RouteName } from '../../contract/types/api.ts';
import type { Services } from '../services.ts';
import { accountHandlers } from './account-handlers.ts';
import { schemaValidator } from './input.ts';
import { journalHandlers } from './journal-handlers.ts';
import type { HttpApp } from './messages.ts';
import { operatorHandlers } from './operator-handlers.ts';
import { orderHandlers } from './order-handlers.ts';
import { createPageServer } from './pages.ts';
import { createApp } from './router.ts';
import { workerHandlers } from './worker-handlers.ts';

/** Every route but confirm, which has a function and a role of its own. */
export function createApiApp(services: Services, pagesDirectory?: string): HttpApp {
  return createApp<Exclude<RouteName, 'confirmOrder'>>(services, {
    handlers: {
      health: () => ({ status: 'ok' }),
      ...accountHandlers,
      ...orderHandlers,
      ...workerHandlers,
      ...operatorHandlers,
      ...journalHandlers,
    },
    validator: schemaValidator,
    servePage: pagesDirectory === undefined ? undefined : createPageServer(services, pagesDirectory),
  });
}
