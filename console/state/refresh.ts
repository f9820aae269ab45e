/** DOM events, so that another bundle takes part too. */
export const REFRESH_EVENT = 'tollgate:refresh';
export const POLL_EVENT = 'tollgate:poll';

/** For data that changes only through another user or tab. */
export const DEFAULT_POLL_MS = 10_000;

let pollTimer: ReturnType<typeof setTimeout> | undefined;
let pollAtMs = Number.POSITIVE_INFINITY;

/** Reloads the data of every mounted `useLoad`. */
export function refreshData(): void {
  document.dispatchEvent(new Event(REFRESH_EVENT));
}

function dispatchPoll(): void {
  pollAtMs = Number.POSITIVE_INFINITY;
  if (!document.hidden) document.dispatchEvent(new Event(POLL_EVENT));
}

/** Polls within `delayMs`. All polled data shares this timer, so that no part of a page is older than another. */
export function schedulePoll(delayMs: number): void {
  if (performance.now() + delayMs >= pollAtMs) return;
  pollAtMs = performance.now() + delayMs;
  clearTimeout(pollTimer);
  pollTimer = setTimeout(dispatchPoll, delayMs);
}
