import { MiB } from '../../contract/limits.ts';
import { type BenchmarkContext, writeRandomFiles } from '../lib/context.ts';
import { runInterleaved, type Trial } from '../lib/rounds.ts';
import type { Row } from '../lib/rows.ts';
import { createBrowserTrials, IN_CHROMIUM, UPPY } from './browser/chromium.ts';
import { type BenchmarkEnvironment, startEnvironment } from './environment.ts';
import { uploadWithLibStorage, uploadWithTus } from './peers/clients.ts';
import { createS3Client } from './peers/store.ts';
import { createCliTrial, createPeerTrial, createSdkTrial, type Inputs } from './trials.ts';

function createPeerTrials(environment: BenchmarkEnvironment, inputs: Inputs): Record<'tus' | 'lib-storage', Trial> {
  const s3 = createS3Client(environment.storeUrl);
  return {
    tus: createPeerTrial(environment, inputs, ([path = '']) => uploadWithTus(environment.peersUrl, path)),
    'lib-storage': createPeerTrial(environment, inputs, ([path = '']) => uploadWithLibStorage(s3, path)),
  };
}

export async function measureLargeOverLink(context: BenchmarkContext, rounds: number): Promise<Row[]> {
  const environment = await startEnvironment(context, 'link');
  const [warmUp, file] = [await writeRandomFiles(context, 1, 24 * MiB), await writeRandomFiles(context, 1, 256 * MiB)];
  const inputs: Inputs = (isWarmUp) => (isWarmUp ? warmUp : file);
  const sdk = createSdkTrial(environment, inputs);
  const trials = {
    'Tollgate SDK': sdk.trial,
    'Tollgate CLI': createCliTrial(environment, inputs),
    ...createPeerTrials(environment, inputs),
    ...(await createBrowserTrials(environment, inputs)),
  };
  const results = await runInterleaved(trials, rounds, ['Tollgate CLI', IN_CHROMIUM, UPPY]);
  const { tus, 'lib-storage': libStorage } = results;
  const peers = [{ ...tus, target: 6 }, { ...libStorage, target: 2.5 }, results[UPPY]];
  return [
    { workload: 'One 256 MiB file over the link', unit: 'ms', tollgate: results['Tollgate SDK'], peers },
    { workload: 'With confirm', unit: 'ms', tollgate: sdk.withConfirm(), peers: [tus, libStorage] },
    { workload: 'By command, with confirm', unit: 'ms', tollgate: results['Tollgate CLI'], peers: [tus, libStorage] },
    { workload: 'In a browser, with confirm', unit: 'ms', tollgate: results[IN_CHROMIUM], peers: [results[UPPY]] },
    ...sdk.profile(),
  ];
}

export async function measureLargeOnLoopback(context: BenchmarkContext, rounds: number): Promise<Row[]> {
  const environment = await startEnvironment(context, 'loopback');
  const file = await writeRandomFiles(context, 1, 512 * MiB);
  const inputs: Inputs = () => file;
  const sdk = createSdkTrial(environment, inputs);
  const results = await runInterleaved({ 'Tollgate SDK': sdk.trial, ...createPeerTrials(environment, inputs) }, rounds);
  const peers = [{ ...results.tus, target: 3 }, results['lib-storage']];
  return [
    { workload: 'One 512 MiB file on loopback', unit: 'ms', tollgate: results['Tollgate SDK'], peers },
    { workload: 'With confirm', unit: 'ms', tollgate: sdk.withConfirm(), peers: [results.tus] },
    ...sdk.profile(),
  ];
}
