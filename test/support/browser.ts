import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

/** In order of preference. The headless shell has no browser UI, and so opens a page with half the CPU time. */
const EXECUTABLE_NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];

const pathDirectories = (process.env.PATH ?? '').split(delimiter);
const executablePath = EXECUTABLE_NAMES.flatMap((name) =>
  pathDirectories.map((directory) => join(directory, name)),
).find((path) => existsSync(path));

/** For `describe.skipIf`. CI sets the variable, so that a missing browser fails the tests instead. */
export const skipBrowser: boolean = !executablePath && !process.env.TOLLGATE_TEST_EVERYTHING;

export function launchBrowser(): Promise<Browser> {
  if (!executablePath) throw new Error(`The browser tests need one of ${EXECUTABLE_NAMES.join(', ')} on PATH.`);
  return chromium.launch({
    executablePath,
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--disable-quic',
      '--no-first-run',
      // Without a GPU, Chromium would emulate one in software.
      '--disable-gpu',
      '--disable-software-rasterizer',
    ],
  });
}
