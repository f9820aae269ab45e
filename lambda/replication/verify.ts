import type { Page, QueryOf } from '../../contract/types/api.ts';
import type { CopyState, VerifiedFile } from '../../contract/types/replication.ts';
import { pickChecksums } from '../aws/checksums.ts';
import { getCopyStates } from '../files/copy-states.ts';
import { signDownload } from '../files/downloads.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import type { Services } from '../services.ts';
import { listLiveFiles, toReplicatedFileResponse } from './list.ts';
import { createManifestChecker } from './manifest-states.ts';

const isReadable = (state: CopyState): boolean => state === 'ok' || state === 'unverified';

/** Compares one page of stored files with both stores. It changes nothing. */
export async function verifyReplication(
  services: Services,
  query: QueryOf<'verifyReplication'>,
): Promise<Page<VerifiedFile>> {
  const { primary, replica } = services;
  const { items, cursor } = await listLiveFiles(services, query);
  const files = items.map(({ file }) => file);
  const [primaryStates, replicaStates, manifests] = await Promise.all([
    getCopyStates(primary, files),
    getCopyStates(replica, files),
    mapConcurrently(items, createManifestChecker(services)),
  ]);
  const verified = await mapConcurrently([...files.entries()], async ([index, file]): Promise<VerifiedFile> => {
    const states = {
      primary: primaryStates[index] ?? 'pending',
      replica: replicaStates[index] ?? 'pending',
      manifest: manifests[index] ?? 'pending',
    };
    const urls = query.urls && {
      primary: isReadable(states.primary) ? await signDownload(services, primary, file) : undefined,
      replica: isReadable(states.replica) ? await signDownload(services, replica, file) : undefined,
    };
    return { ...toReplicatedFileResponse(file), ...pickChecksums(file), ...states, urls: urls || undefined };
  });
  return { items: verified, cursor };
}
