/** Larger files take the multipart path, where the SDK identifies a file by its modification time. */
export const MULTIPART_ABOVE_BYTES = 160;

/** A file on the user's disk. Its random bytes identify it to the model. */
export function createFile({ random, scheduler }, name: string, size = random.nextInt(20, 200)) {
  return { name, bytes: random.nextBytes(size), lastModified: scheduler.now };
}

/** A new `File` object each time, as a file picker returns. */
export const pickFile = ({ name, bytes, lastModified }) => new File([bytes], name, { lastModified });
