import type { Route } from '../../contract/routes.ts';
import type { Caller } from '../../contract/types/access.ts';
import { ApiError } from '../lib/errors.ts';
import type { Services } from '../services.ts';
import { createAuthenticator } from './authenticate.ts';

export type Authorize = (route: Route, authorization: string | undefined) => Promise<Caller>;

/** Has no permissions. Only public routes receive it. */
const ANONYMOUS_CALLER: Caller = { role: 'order' };

/** Authenticates a request and checks its role. Each operation then checks that the caller owns the resource. */
export function createAuthorizer(services: Services): Authorize {
  const authenticate = createAuthenticator(services);
  return async ({ roles }, authorization) => {
    if (roles === 'public') return ANONYMOUS_CALLER;
    const caller = await authenticate(authorization);
    if (caller.role === 'admin' || roles.includes(caller.role)) return caller;
    const allowed = [...roles, 'admin'].join(' or ');
    throw new ApiError('forbidden', `This call needs the role ${allowed}, not ${caller.role}.`);
  };
}
