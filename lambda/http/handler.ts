import type { PathParams, routes } from '../../contract/routes.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf, QueryOf, ReplyOf, RouteName } from '../../contract/types/api.ts';
import type { Idempotency, Operation } from '../idempotency/idempotency.ts';
import type { Services } from '../services.ts';
import type { HttpRequest } from './messages.ts';

export interface RequestContext<Name extends RouteName> {
  services: Services;
  caller: Caller;
  params: PathParams<Name>;
  query: QueryOf<Name>;
  /** Validated when it is first read, so that a repeat is recognised before any validation. */
  readonly body: BodyOf<Name>;
}

export interface CommandContext<Name extends RouteName> extends RequestContext<Name> {
  idempotency: Idempotency;
}

export type Query<Name extends RouteName> = (context: RequestContext<Name>) => ReplyOf<Name> | Promise<ReplyOf<Name>>;

/** The handler of a route that changes something. `Operation` describes the members that it shares. */
export interface Command<Name extends RouteName, Outcome = never>
  extends Pick<Operation<unknown, unknown>, 'isPoll' | 'overlapsLookup'> {
  execute(context: CommandContext<Name>): Promise<ReplyOf<Name>>;
  replay?(context: RequestContext<Name>, outcome: Outcome): Promise<ReplyOf<Name>>;
  handleMismatch?(context: RequestContext<Name>, outcome: Outcome): Promise<ReplyOf<Name>>;
  /** The namespace of the key, within the route and its path. @default the caller's account */
  getScope?(caller: Caller, json: unknown): unknown;
  /** The outcome is stored encrypted, and only the same credential can have it again. */
  returnsSecret?: boolean;
}

/** A route that takes an `Idempotency-Key` must have a `Command`. */
export type Handlers<Names extends RouteName> = {
  [Name in Names]: (typeof routes)[Name] extends { idempotencyKey: string } ? Command<Name> : Query<Name>;
};

export type PartialHandlers = Partial<Handlers<RouteName>>;

export interface InputValidator {
  validateQuery?(name: RouteName, query: HttpRequest['query']): unknown;
  validateBody(name: RouteName, readJson: () => unknown): unknown;
}

/** A JWT has no id, and another replaces it at each refresh. */
export const getCredentialScope = ({ keyId, accountId }: Caller): unknown => keyId ?? ['jwt', accountId];

/** For a change that must not apply twice, whichever credential repeats it. The replay checks the caller's access. */
export const getPathScope = (): undefined => undefined;
