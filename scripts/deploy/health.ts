import { setTimeout as sleep } from 'node:timers/promises';

const MAX_ATTEMPTS = 40;
const RETRY_DELAY_MS = 2000;
const REQUEST_TIMEOUT_MS = 30_000;

/** Polls `GET health` under `url`, because a new API Gateway stage does not respond immediately. */
export async function waitUntilHealthy(url: string): Promise<void> {
  const healthUrl = new URL('health', url);
  for (let attempt = 1; ; attempt++) {
    const outcome = await fetch(healthUrl, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }).then(
      (response) => response.status,
      (error: Error) => String(error.cause ?? error),
    );
    if (outcome === 200) return;
    if (attempt === MAX_ATTEMPTS) {
      throw new Error(`The stack is deployed, but GET ${healthUrl} failed: expected status 200, got ${outcome}.`);
    }
    await sleep(RETRY_DELAY_MS);
  }
}
