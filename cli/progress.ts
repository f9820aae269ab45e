import cliProgress from 'cli-progress';
import { formatBytes, formatDuration } from '../client/format.ts';
import type { Progress } from '../client/node/index.ts';
import { printDiagnostic } from './terminal.ts';

const LOG_INTERVAL_MS = 2000;

export interface ProgressView {
  update(progress: Progress): void;
  /** Prints a line without corrupting the progress bar. */
  printMessage(line: string): void;
  stop(): void;
}

function formatProgress({ sentBytes, totalBytes, bytesPerSecond, secondsLeft, files }: Progress): string {
  return [
    `${totalBytes > 0 ? Math.floor((100 * sentBytes) / totalBytes) : 100}%`,
    `${formatBytes(sentBytes)} of ${formatBytes(totalBytes)}`,
    `${files.filter((file) => file.stored).length}/${files.length} files`,
    ...(secondsLeft ? [`${formatBytes(bytesPerSecond)}/s`, `${formatDuration(secondsLeft)} left`] : []),
  ].join(', ');
}

function createBarView(): ProgressView {
  const options = { format: '{bar} {summary}', barsize: 16, linewrap: true, clearOnComplete: true };
  const bar = new cliProgress.SingleBar(options, cliProgress.Presets.shades_classic);
  return {
    update(progress) {
      const payload = { summary: formatProgress(progress) };
      if (bar.isActive) bar.update(progress.sentBytes, payload);
      else bar.start(progress.totalBytes, progress.sentBytes, payload);
    },
    printMessage(line) {
      bar.stop();
      printDiagnostic(line);
    },
    stop: () => bar.stop(),
  };
}

function createLogView(): ProgressView {
  let printedAtMs = Number.NEGATIVE_INFINITY;
  return {
    update(progress) {
      if (performance.now() - printedAtMs < LOG_INTERVAL_MS) return;
      printedAtMs = performance.now();
      printDiagnostic(formatProgress(progress));
    },
    printMessage: printDiagnostic,
    stop: () => undefined,
  };
}

/** Writes to stderr: a progress bar on a TTY, otherwise one line every `LOG_INTERVAL_MS`. */
export const createProgressView = (): ProgressView => (process.stderr.isTTY ? createBarView() : createLogView());

/** Throttled, because concurrent requests usually fail together. */
export function createRetryLogger(view: ProgressView): (error: Error) => void {
  let loggedAtMs = Number.NEGATIVE_INFINITY;
  return (error) => {
    if (performance.now() - loggedAtMs < 5 * LOG_INTERVAL_MS) return;
    loggedAtMs = performance.now();
    view.printMessage(`Retrying. ${error.message}`);
  };
}
