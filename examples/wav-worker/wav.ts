import { open } from 'node:fs/promises';

/** Its message is shown to the customer. */
export class InvalidWavError extends Error {}

/** A 16-bit PCM recording. Its samples are the `dataBytes` bytes of `path` from `dataOffset`. */
export interface Recording {
  path: string;
  dataOffset: number;
  dataBytes: number;
  bytesPerSecond: number;
}

const PCM = 1;
const EXTENSIBLE = 0xfffe;
const MAX_CHUNK_COUNT = 1000;
/** The price depends on the declared rate, so an implausible one is rejected. */
const [MIN_SAMPLE_RATE, MAX_SAMPLE_RATE, MAX_CHANNELS] = [4000, 384_000, 8];

/** Returns the bytes per second. */
function parseFormatChunk(chunk: Buffer): number {
  const encoding = chunk.readUInt16LE(chunk.readUInt16LE(0) === EXTENSIBLE ? 24 : 0);
  if (encoding !== PCM || chunk.readUInt16LE(14) !== 16) throw new InvalidWavError('The audio is not 16-bit PCM.');
  const [channelCount, sampleRate] = [chunk.readUInt16LE(2), chunk.readUInt32LE(4)];
  if (channelCount < 1 || channelCount > MAX_CHANNELS || sampleRate < MIN_SAMPLE_RATE || sampleRate > MAX_SAMPLE_RATE) {
    throw new InvalidWavError(`Audio with ${channelCount} channels at ${sampleRate} Hz is not supported.`);
  }
  return 2 * channelCount * sampleRate;
}

/** Reads only the headers. */
export async function openRecording(path: string): Promise<Recording> {
  await using file = await open(path);
  const { size } = await file.stat();
  const readBytes = async (position: number, length: number): Promise<Buffer> =>
    (await file.read({ buffer: Buffer.alloc(length), position })).buffer;
  if (!/^RIFF.{4}WAVE$/s.test((await readBytes(0, 12)).toString('latin1'))) {
    throw new InvalidWavError('The file is not a WAV file.');
  }
  let bytesPerSecond: number | undefined;
  for (let offset = 12, index = 0; offset + 8 <= size && index < MAX_CHUNK_COUNT; index++) {
    const header = await readBytes(offset, 8);
    const [id, dataBytes, dataOffset] = [header.toString('latin1', 0, 4), header.readUInt32LE(4), offset + 8];
    if (dataOffset + dataBytes > size) throw new InvalidWavError('The file is truncated.');
    if (id === 'fmt ') bytesPerSecond = parseFormatChunk(await readBytes(dataOffset, 26));
    if (id === 'data' && bytesPerSecond && dataBytes > 0) return { path, dataOffset, dataBytes, bytesPerSecond };
    // Chunks are padded to an even length.
    offset = dataOffset + dataBytes + (dataBytes % 2);
  }
  throw new InvalidWavError('The file has no audio.');
}

/** Yields the peak amplitude of each second, from 0 to 1. */
export async function* readPeaks({ path, dataOffset, dataBytes, bytesPerSecond }: Recording): AsyncGenerator<number> {
  await using file = await open(path);
  const buffer = Buffer.alloc(bytesPerSecond);
  for (let offset = 0; offset < dataBytes; offset += bytesPerSecond) {
    const { bytesRead } = await file.read(buffer, 0, Math.min(bytesPerSecond, dataBytes - offset), dataOffset + offset);
    let peak = 0;
    for (let index = 0; index + 2 <= bytesRead; index += 2) peak = Math.max(peak, Math.abs(buffer.readInt16LE(index)));
    yield peak / 2 ** 15;
  }
}
