import { Store } from '../state/store.ts';
import { credentials, setCredentials } from './credential.ts';

/** The segments of the fragment: `#/orders/ord_1` is `['orders', 'ord_1']`. */
export const route: Store<string[]> = new Store<string[]>([]);

export type RouteParameters = Record<string, string | undefined>;

/** The fragment's query, as in `#/orders?status=FAILED`. It holds filters and pages, so that Back and reload keep them. */
export const routeParameters: Store<RouteParameters> = new Store<RouteParameters>({});

export const buildRouteHref = (...segments: string[]): string => `#/${segments.map(encodeURIComponent).join('/')}`;

export function navigateTo(...segments: string[]): void {
  location.hash = buildRouteHref(...segments);
}

/** Replaces all of the current page's parameters. An empty value is left out. */
export function setRouteParameters(parameters: RouteParameters, { replacesHistoryEntry = false } = {}): void {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value) as [string, string][]);
  const url = `${document.baseURI}${buildRouteHref(...route.value)}${query.size > 0 ? `?${query}` : ''}`;
  history[replacesHistoryEntry || url === location.href ? 'replaceState' : 'pushState'](null, '', url);
  routeParameters.value = Object.fromEntries(query);
}

export const buildOrderUrl = (token: string): string => `${document.baseURI}#token=${encodeURIComponent(token)}`;

function parseRoute(hash: string): string[] {
  try {
    return hash.slice(1).split('/').filter(Boolean).map(decodeURIComponent);
  } catch {
    return [hash];
  }
}

function syncWithLocation(): void {
  const fields = new URLSearchParams(location.hash.slice(1));
  const hash = fields.has('key') || fields.has('token') ? '' : location.hash;
  const [newKey, linkToken] = ['key', 'token'].map((name) => fields.get(name)?.trim());
  const { key } = credentials.value;
  // Also normalizes `/prod` to `/prod/`: a fragment link reloads the page unless the URL equals `<base>`.
  history.replaceState(null, '', document.baseURI + hash);
  if (newKey) setCredentials({ key: newKey });
  else if (linkToken) setCredentials({ key, linkToken });
  // A hosted page has no routes, so this one returns a signed-in user to the console.
  else if (key && hash) setCredentials({ key });
  const [path = '', ...query] = hash.split('?');
  routeParameters.value = Object.fromEntries(new URLSearchParams(query.join('?')));
  route.value = parseRoute(path);
}

/** Leaves the current page without adding a history entry. */
export function resetRoute(): void {
  history.replaceState(null, '', document.baseURI);
  routeParameters.value = {};
  route.value = [];
}

/** Removes any credential from the URL and its history entry, and keeps `route` in sync with the fragment. */
export function startRouter(): void {
  syncWithLocation();
  addEventListener('hashchange', syncWithLocation);
}
