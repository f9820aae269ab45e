export interface FileProgress {
  name: string;
  size: number;
  sentBytes: number;
  stored: boolean;
}

export interface Progress {
  /** Includes bytes that an earlier call stored. It decreases when a request is retried. */
  sentBytes: number;
  totalBytes: number;
  bytesPerSecond: number;
  /** Absent while `bytesPerSecond` is 0. */
  secondsLeft?: number;
  /** In input order. */
  files: FileProgress[];
}

type Sample = [atMs: number, transferredBytes: number];

const MIN_REPORT_INTERVAL_MS = 100;
const MAX_REPORT_INTERVAL_MS = 1000;
const SPEED_WINDOW_MS = 10_000;

export class ProgressMeter {
  readonly #listener?: (progress: Progress) => void;
  readonly #files: FileProgress[];
  readonly #samples: Sample[] = [[performance.now(), 0]];
  #transferredBytes = 0;
  #reportedAtMs = 0;
  #timer?: ReturnType<typeof setInterval>;

  constructor(files: FileProgress[], listener?: (progress: Progress) => void) {
    this.#files = files;
    this.#listener = listener;
  }

  /** Reports on a timer too, so that `bytesPerSecond` decreases during a stall. */
  start(): void {
    this.#timer ??= setInterval(() => this.report(), MAX_REPORT_INTERVAL_MS);
    this.report();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  add(file: FileProgress, bytes: number): void {
    const isFirst = this.#transferredBytes === 0;
    file.sentBytes += bytes;
    this.#transferredBytes += Math.max(bytes, 0);
    if (bytes > 0 && (isFirst || performance.now() - this.#reportedAtMs >= MIN_REPORT_INTERVAL_MS)) this.report();
  }

  report(): void {
    this.#reportedAtMs = performance.now();
    if (!this.#listener || this.#timer === undefined) return;
    const files = this.#files.map((file) => ({ ...file }));
    const sentBytes = files.reduce((sum, file) => sum + file.sentBytes, 0);
    const totalBytes = files.reduce((sum, file) => sum + file.size, 0);
    const bytesPerSecond = this.#measureSpeed(this.#reportedAtMs);
    const secondsLeft = bytesPerSecond > 0 ? (totalBytes - sentBytes) / bytesPerSecond : undefined;
    this.#listener({ sentBytes, totalBytes, bytesPerSecond, secondsLeft, files });
  }

  #measureSpeed(atMs: number): number {
    const latest: Sample = [atMs, this.#transferredBytes];
    this.#samples.push(latest);
    while ((this.#samples[1] ?? latest)[0] < atMs - SPEED_WINDOW_MS) this.#samples.shift();
    const [[oldestAtMs, oldestBytes] = latest] = this.#samples;
    return ((this.#transferredBytes - oldestBytes) * 1000) / Math.max(atMs - oldestAtMs, 1);
  }
}
