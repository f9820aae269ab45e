import { isUtf8 } from 'node:buffer';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createLambdaHandler, type InputFile } from 'tollgate-uploads/lambda';

/** Resolves to undefined unless the file is UTF-8 text. */
async function countWords(file: InputFile): Promise<number | undefined> {
  const bytes = await readFile(await file.download());
  return isUtf8(bytes) ? (bytes.toString().match(/\S+/g)?.length ?? 0) : undefined;
}

async function measureInputs(inputs: InputFile[]) {
  const files = await Promise.all(
    inputs.map(async (file) => ({ id: file.id, name: file.name, wordCount: await countWords(file) })),
  );
  return { files, wordCount: files.reduce((sum, { wordCount = 0 }) => sum + wordCount, 0) };
}

export const handler = createLambdaHandler({
  async inspect({ inputs }) {
    const { files, wordCount } = await measureInputs(inputs);
    const rejected = files
      .filter((file) => file.wordCount === undefined)
      .map(({ id }) => ({
        fileId: id,
        reason: 'This is not a UTF-8 text file. Save it as plain text and upload it again.',
      }));
    return rejected.length > 0 ? { rejected } : { units: wordCount };
  },

  async handler({ inputs, outputDirectory }) {
    const { files, wordCount } = await measureInputs(inputs);
    await writeFile(join(outputDirectory, 'report.json'), JSON.stringify(files));
    return { result: { wordCount } };
  },
});
