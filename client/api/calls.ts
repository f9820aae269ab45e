import { endpoints } from '../../contract/endpoints.ts';
import type { Api, ReplyOf, RouteName } from '../../contract/types/api.ts';
import type { TollgateError } from '../errors.ts';

/** Accepted in the same object as any call's body or query fields. */
export interface CallOptions {
  signal?: AbortSignal;
  /** For mutating routes. @default a random key for all retries of this call, if the route needs one */
  idempotencyKey?: string;
  /** @default the client's `retries` */
  retries?: number;
  onRetry?: (error: TollgateError) => void;
}

type PathArguments<Path> = Path extends `${string}}${infer Rest}` ? [id: string, ...PathArguments<Rest>] : [];
type RouteFields<Name extends RouteName> = Api[Name] extends { body: infer Fields } | { query: infer Fields }
  ? Fields & CallOptions
  : CallOptions;
type LastArgument<Fields> = Partial<Fields> extends Fields ? [input?: Fields] : [input: Fields];

/** The ids in the route's path, then one object with its body or query. */
export type RouteArguments<Name extends RouteName> = [
  ...PathArguments<(typeof endpoints)[Name][1]>,
  ...LastArgument<RouteFields<Name>>,
];

export type Calls = { [Name in RouteName]: (...args: RouteArguments<Name>) => Promise<ReplyOf<Name>> };

export type ListName = { [Name in RouteName]: ReplyOf<Name> extends { items: unknown[] } ? Name : never }[RouteName];
export type ListItem<Name extends ListName> = ReplyOf<Name> extends { items: (infer Item)[] } ? Item : never;

export interface Call {
  name: RouteName;
  path: string;
  input: CallOptions & Record<string, unknown>;
}

export function buildCall(name: RouteName, args: readonly unknown[]): Call {
  let argumentIndex = 0;
  const [, template] = endpoints[name];
  const path = template.replace(/\{\w+\}/g, (placeholder) => {
    const id = args[argumentIndex++];
    // A URL parser would resolve "." and "..", and so reach another route.
    if (typeof id !== 'string' || /^\.*$/.test(id)) {
      throw new TypeError(`${name} needs a valid ${placeholder}, got ${JSON.stringify(id)}`);
    }
    return encodeURIComponent(id);
  });
  return { name, path, input: { ...(args[argumentIndex] as object | undefined) } };
}

/** A base class with one method for each route. */
export const RouteMethods = class {
  constructor(sendCall: (call: Call) => Promise<unknown>) {
    for (const name of Object.keys(endpoints) as RouteName[]) {
      Object.assign(this, { [name]: async (...args: unknown[]) => sendCall(buildCall(name, args)) });
    }
  }
} as new (
  sendCall: (call: Call) => Promise<unknown>,
) => Calls;
