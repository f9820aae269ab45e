import { type InputFile, PermanentError, type RejectedFile, Tollgate } from 'tollgate-uploads/client';
import { InvalidWavError, openRecording, type Recording, readPeaks } from './wav.ts';

const { TOLLGATE_URL: url, TOLLGATE_KEY: key, KIND = 'default', LEASE_SECONDS = '120' } = process.env;
if (!url || !key) throw new Error('Set TOLLGATE_URL, and TOLLGATE_KEY to a worker key.');

interface Measurement {
  recordings: (Recording & { name: string })[];
  rejected: RejectedFile[];
  seconds: number;
  /** Started minutes. */
  units: number;
}

async function openInputs(inputs: InputFile[]): Promise<Measurement> {
  const recordings = [];
  const rejected: RejectedFile[] = [];
  for (const { id, name, download } of inputs) {
    try {
      recordings.push({ name, ...(await openRecording(await download())) });
    } catch (error) {
      if (!(error instanceof InvalidWavError)) throw error;
      rejected.push({ fileId: id, reason: error.message });
    }
  }
  const seconds = recordings.reduce((sum, { dataBytes, bytesPerSecond }) => sum + dataBytes / bytesPerSecond, 0);
  return { recordings, rejected, seconds, units: Math.ceil(seconds / 60) };
}

const shutdown = new AbortController();
for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => shutdown.abort());

await new Tollgate({ url, key }).work({
  kinds: [KIND],
  leaseSeconds: Number(LEASE_SECONDS),
  concurrency: 4,
  signal: shutdown.signal,

  async inspect({ inputs }) {
    const { rejected, units } = await openInputs(inputs);
    return rejected.length > 0 ? { rejected } : { units };
  },

  async handler({ inputs, signal, reportProgress }) {
    const { recordings, rejected, seconds, units } = await openInputs(inputs);
    if (rejected[0]) throw new PermanentError(rejected[0].reason);
    const waveforms = [];
    let secondsRead = 0;
    for (const recording of recordings) {
      const peaks = [];
      for await (const peak of readPeaks(recording)) {
        signal.throwIfAborted();
        peaks.push(peak);
        reportProgress(++secondsRead / seconds, `Reading ${recording.name}`);
      }
      waveforms.push({ name: recording.name, peaks });
    }
    const files = [{ name: 'waveforms.json', data: Buffer.from(JSON.stringify(waveforms)) }];
    return { result: { seconds }, units, files };
  },
});
