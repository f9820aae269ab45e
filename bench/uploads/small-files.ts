import { readFile } from 'node:fs/promises';
import pLimit from 'p-limit';
import { type BenchmarkContext, writeRandomFiles } from '../lib/context.ts';
import { runInterleaved, type Trial } from '../lib/rounds.ts';
import type { Candidate, Row } from '../lib/rows.ts';
import { createBrowserTrials, IN_CHROMIUM, UPPY } from './browser/chromium.ts';
import { startEnvironment } from './environment.ts';
import { uploadWithSigningCall, uploadWithTus } from './peers/clients.ts';
import { createPeerTrial, createSdkTrial, type Inputs } from './trials.ts';

/** Uppy's default, and as many as a browser opens to one host. */
const PEER_CONCURRENCY = 6;
const SIZE_BYTES = 20_000;

export async function measureSmallOverLink(context: BenchmarkContext, rounds: number): Promise<Row[]> {
  const environment = await startEnvironment(context, 'link');
  const files = await writeRandomFiles(context, 500, SIZE_BYTES);
  const inputs: Inputs = (isWarmUp) => (isWarmUp ? files.slice(0, 100) : files);
  const peer = (upload: (peersUrl: string, bytes: Buffer) => Promise<unknown>): Trial =>
    createPeerTrial(environment, inputs, (paths) =>
      pLimit(PEER_CONCURRENCY).map(paths, async (path) => upload(environment.peersUrl, await readFile(path))),
    );
  const sdk = createSdkTrial(environment, inputs);
  const results = await runInterleaved(
    {
      'Tollgate SDK': sdk.trial,
      'Tollgate SDK, 6 connections': createSdkTrial(environment, inputs, { connections: PEER_CONCURRENCY }).trial,
      tus: peer(uploadWithTus),
      "A signing call per file (Uppy's way)": peer(uploadWithSigningCall),
    },
    rounds,
  );
  const row = (workload: string, tollgate: Candidate, target?: number): Row => {
    const peers = [results.tus, results["A signing call per file (Uppy's way)"]];
    return { workload, unit: 'ms', tollgate, peers: peers.map((peer) => ({ ...peer, target })) };
  };
  return [
    row('500 files of 20 KB over the link', results['Tollgate SDK'], 5),
    row('With confirm', sdk.withConfirm()),
    row("500 files of 20 KB, on the peers' 6 connections", results['Tollgate SDK, 6 connections'], 1.8),
    ...sdk.profile(),
  ];
}

export async function measureSmallInBrowser(context: BenchmarkContext, rounds: number): Promise<Row[]> {
  const environment = await startEnvironment(context, 'link');
  const files = await writeRandomFiles(context, 50, SIZE_BYTES);
  const results = await runInterleaved(await createBrowserTrials(environment, () => files), rounds);
  return [
    {
      workload: '50 files of 20 KB over the link, with confirm',
      unit: 'ms',
      tollgate: results[IN_CHROMIUM],
      peers: [results[UPPY]],
    },
  ];
}
