import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type InputFile, PermanentError, Tollgate } from 'tollgate-uploads/client';
import { type MeshMeasurements, measureMesh } from './measure.ts';
import { InvalidMeshError, parseStl } from './stl.ts';

const { TOLLGATE_URL: url, TOLLGATE_KEY: key, KIND = 'default', LEASE_SECONDS = '120' } = process.env;
if (!url || !key) throw new Error('Set TOLLGATE_URL, and TOLLGATE_KEY to a worker key.');

const MAX_MESH_BYTES = 100 * 2 ** 20;
const TRIANGLES_PER_UNIT = 1000;

/** Resolves to the measurements, or to the reason why the file is not a mesh. */
async function measureInput(input: InputFile): Promise<MeshMeasurements | { reason: string }> {
  if (input.size > MAX_MESH_BYTES) return { reason: 'The file exceeds 100 MiB.' };
  try {
    return measureMesh(parseStl(await readFile(await input.download())));
  } catch (error) {
    if (error instanceof InvalidMeshError) return { reason: error.message };
    throw error;
  }
}

const shutdown = new AbortController();
for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => shutdown.abort());

await new Tollgate({ url, key }).work({
  kinds: [KIND],
  leaseSeconds: Number(LEASE_SECONDS),
  signal: shutdown.signal,

  async inspect({ inputs }) {
    const rejected = [];
    let triangleCount = 0;
    for (const input of inputs) {
      const mesh = await measureInput(input);
      if ('reason' in mesh) rejected.push({ fileId: input.id, reason: mesh.reason });
      else triangleCount += mesh.triangles;
    }
    return rejected.length > 0 ? { rejected } : { units: Math.ceil(triangleCount / TRIANGLES_PER_UNIT) };
  },

  async handler({ inputs, outputDirectory, reportProgress }) {
    const meshes = [];
    for (const input of inputs) {
      reportProgress(meshes.length / inputs.length, `Measuring ${input.name}`);
      const mesh = await measureInput(input);
      if ('reason' in mesh) throw new PermanentError(`${input.name}: ${mesh.reason}`);
      meshes.push({ name: input.name, ...mesh });
    }
    await writeFile(join(outputDirectory, 'report.json'), JSON.stringify(meshes, null, 2));
    return { result: { meshes: meshes.length } };
  },
});
