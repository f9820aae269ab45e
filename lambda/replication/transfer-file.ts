import { copyThroughLambda } from './lambda-copy.ts';
import { copyServerSide } from './server-side-copy.ts';
import type { Transfer, VerifiedObject } from './transfer.ts';

/** Copies inside S3 where that is possible, and through this function otherwise. */
export async function transferFile(transfer: Transfer): Promise<VerifiedObject> {
  const isExternal = transfer.stores.replica.isExternal;
  return (isExternal ? undefined : await copyServerSide(transfer)) ?? copyThroughLambda(transfer);
}
