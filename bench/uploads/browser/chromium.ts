import { launchBrowser } from '../../../test/support/browser.ts';
import { measureMs, type Trial } from '../../lib/rounds.ts';
import type { BenchmarkEnvironment } from '../environment.ts';
import { createPeerTrial, type Inputs } from '../trials.ts';
import type { Uploaders } from './page.ts';

declare const uploaders: Uploaders;

export const IN_CHROMIUM = 'Tollgate in Chromium';
export const UPPY = '@uppy/aws-s3 in Chromium';

/** The page shares an origin with Uppy's signing endpoint, so only Tollgate's API calls need a CORS preflight. */
export async function createBrowserTrials(
  environment: BenchmarkEnvironment,
  inputs: Inputs,
): Promise<Record<typeof IN_CHROMIUM | typeof UPPY, Trial>> {
  const browser = await launchBrowser();
  environment.defer(() => browser.close());
  const page = await browser.newPage();

  async function selectFiles(paths: string[]): Promise<void> {
    await page.goto(environment.peersUrl);
    await page.setInputFiles('input', paths);
  }

  const uppy = createPeerTrial(environment, inputs, () => page.evaluate(() => uploaders.uppy()));
  return {
    async [IN_CHROMIUM](isWarmUp) {
      await selectFiles(inputs(isWarmUp));
      const elapsedMs = await measureMs(() => page.evaluate((api) => uploaders.tollgate(api), environment.api));
      await environment.finishTollgateTrial();
      return elapsedMs;
    },
    [UPPY]: (isWarmUp) => selectFiles(inputs(isWarmUp)).then(() => uppy(isWarmUp)),
  };
}
