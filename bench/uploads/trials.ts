import { statSync } from 'node:fs';
import { Tollgate, type TollgateOptions } from '../../client/node/index.ts';
import { measureMs, summarizeSamples, type Trial } from '../lib/rounds.ts';
import type { Candidate, CountedRow } from '../lib/rows.ts';
import { Breakdown } from './breakdown.ts';
import { runCli } from './cli.ts';
import type { BenchmarkEnvironment } from './environment.ts';

/** The files to send. Over the link a warm-up sends less, since nearly all of its time would be waiting. */
export type Inputs = (isWarmUp: boolean) => string[];

type Steps = Record<'create' | 'upload' | 'confirm', number>;

export interface SdkTrial {
  /** Until the last byte is acknowledged, which is where the peers' work ends. */
  trial: Trial;
  /** The same rounds, until the order is confirmed and charged too. */
  withConfirm(): Candidate;
  /** Wall-clock and CPU time breakdowns. */
  profile(): CountedRow[];
}

async function timeSubmit(client: Tollgate, files: string[], onStored: () => void): Promise<Steps> {
  const started = performance.now();
  let [created, stored] = [started, started];
  await client.submit({
    files,
    onOrder() {
      created = performance.now();
    },
    onProgress(progress) {
      if (!progress.files.every((file) => file.stored)) return;
      stored = performance.now();
      onStored();
    },
  });
  return { create: created - started, upload: stored - created, confirm: performance.now() - stored };
}

export function createSdkTrial(
  environment: BenchmarkEnvironment,
  inputs: Inputs,
  options?: Partial<TollgateOptions>,
): SdkTrial {
  const [steps, cpu, backgroundCpu] = [new Breakdown(), new Breakdown(), new Breakdown()];
  const totalsMs: number[] = [];
  return {
    async trial(isWarmUp) {
      const atStart = environment.cpuMs();
      let atStored = atStart;
      const durations = await timeSubmit(new Tollgate({ ...environment.api, ...options }), inputs(isWarmUp), () => {
        atStored = environment.cpuMs();
      });
      await environment.finishTollgateTrial();
      if (isWarmUp) return 0;
      steps.add(durations);
      cpu.add(atStored, atStart);
      const { client: _, ...servers } = environment.cpuMs();
      backgroundCpu.add(servers, atStored);
      totalsMs.push(durations.create + durations.upload + durations.confirm);
      return durations.create + durations.upload;
    },
    withConfirm: () => ({ name: 'Tollgate SDK', ...summarizeSamples(totalsMs) }),
    profile: () => [
      steps.row("The SDK's steps"),
      cpu.row('CPU until the last byte'),
      backgroundCpu.row('CPU afterwards, to confirm and replicate'),
    ],
  };
}

export function createCliTrial(environment: BenchmarkEnvironment, inputs: Inputs): Trial {
  return async (isWarmUp) => {
    const elapsedMs = await measureMs(() => runCli(environment, ['upload', ...inputs(isWarmUp)]).output);
    await environment.finishTollgateTrial();
    return elapsedMs;
  };
}

export function createPeerTrial(
  environment: BenchmarkEnvironment,
  inputs: Inputs,
  upload: (paths: string[]) => Promise<unknown>,
): Trial {
  return async (isWarmUp) => {
    const paths = inputs(isWarmUp);
    const elapsedMs = await measureMs(() => upload(paths));
    await environment.finishPeerTrial(paths.reduce((sum, path) => sum + statSync(path).size, 0));
    return elapsedMs;
  };
}
