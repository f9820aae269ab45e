/** Removing a frame before its response has begun would cancel the download. */
const FRAME_LIFETIME_MS = 5 * 60_000;

/**
 * Downloads the attachment at `url` in a hidden frame of its own. Navigating the page instead would cancel the previous
 * download's request, fire `beforeunload`, and replace the console with any error document.
 */
export function startDownload(url: string, onError: () => void): void {
  const frame = Object.assign(document.createElement('iframe'), { hidden: true, src: url });
  frame.sandbox.value = 'allow-downloads allow-same-origin';
  // An attachment leaves the frame on its initial document. An error loads a cross-origin one, which is unreadable.
  frame.addEventListener('load', () => frame.contentDocument ?? onError());
  // Preact owns `body`.
  document.head.append(frame);
  setTimeout(() => frame.remove(), FRAME_LIFETIME_MS);
}
