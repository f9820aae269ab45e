import type { Page, Route } from 'playwright-core';

type UrlPattern = Parameters<Page['route']>[0];

/** Intercepts the next matching request. `route` resolves when it arrives, and the test decides when it proceeds. */
export async function holdRequest(page: Page, method: string, url: UrlPattern) {
  const { promise: route, resolve } = Promise.withResolvers<Route>();
  let isHeld = false;
  await page.route(url, (candidate) => {
    if (isHeld || candidate.request().method() !== method) return candidate.fallback();
    isHeld = true;
    return resolve(candidate);
  });
  return { route };
}

/** The server applies the next matching request, and the page receives an error that the SDK does not retry. */
export async function loseResponse(page: Page, method: string, url: UrlPattern) {
  const { route } = await holdRequest(page, method, url);
  void route.then((held) => held.fetch().then(() => held.fulfill({ status: 418 })));
}

/** Merges `fields` into every matching JSON response, for server states that are slow to produce. */
export function patchResponses(page: Page, url: UrlPattern, fields: object) {
  return page.route(url, async (route) =>
    route.fulfill({ json: { ...(await (await route.fetch()).json()), ...fields } }),
  );
}

/** A hidden tab does not poll. */
export const suspendPolling = (page: Page) =>
  page.evaluate('Object.defineProperty(document, "hidden", { value: true })');

export const triggerRefresh = (page: Page) => page.evaluate('document.dispatchEvent(new Event("tollgate:refresh"))');

/** Has the effect of the poll timer, without its delay. */
export const triggerPoll = (page: Page) => page.evaluate('document.dispatchEvent(new Event("tollgate:poll"))');

/** Responds as the API does to a revoked credential, once its ten-second cache has expired. */
export const refuseCredential = (page: Page) =>
  page.route('**/v1/**', (route) =>
    route.fulfill({ status: 401, json: { code: 'unauthenticated', detail: 'Invalid.' } }),
  );
