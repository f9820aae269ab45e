import { ListObjectsV2Command, type ListObjectsV2CommandInput, type S3Client } from '@aws-sdk/client-s3';

export interface ListedObject {
  key: string;
  size: number;
}

/**
 * Yields every page, or throws. The SDK's paginator stops silently on a truncated page with no token, and parses any
 * 200 response that is not a listing as an empty page.
 */
export async function* listObjects(client: S3Client, Bucket: string, Prefix: string): AsyncGenerator<ListedObject[]> {
  const seenPositions = new Set<string>();
  let position: Pick<ListObjectsV2CommandInput, 'ContinuationToken' | 'StartAfter'> = {};
  for (;;) {
    const page = await client.send(new ListObjectsV2Command({ Bucket, Prefix, ...position }));
    const { Contents = [], IsTruncated, NextContinuationToken } = page;
    if (IsTruncated === undefined)
      throw new Error(`The response for prefix ${Prefix} is not a listing: it lacks IsTruncated.`);
    const lastKey = Contents.at(-1)?.Key;
    if (IsTruncated) {
      const nextPosition = lastKey ?? NextContinuationToken;
      if (!nextPosition || seenPositions.has(nextPosition)) {
        throw new Error(`The listing of prefix ${Prefix} is truncated and does not advance.`);
      }
      seenPositions.add(nextPosition);
    }
    yield Contents.map(({ Key = '', Size = 0 }) => ({ key: Key, size: Size }));
    if (!IsTruncated) return;
    position = NextContinuationToken ? { ContinuationToken: NextContinuationToken } : { StartAfter: lastKey };
  }
}
