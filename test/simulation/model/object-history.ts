/** Queries over every state that the stores have had. */
export function indexObjectHistory(objectChanges) {
  const changesByKey = Map.groupBy(objectChanges, ({ key }) => key);
  const listChanges = (key: string, bucket?: string) =>
    (changesByKey.get(key) ?? []).filter((change) => !bucket || change.bucket === bucket);
  const readAt = (bucket: string, key: string, stepIndex = Infinity) =>
    listChanges(key, bucket).findLast((change) => change.stepIndex <= stepIndex)?.bytes;

  /** Whether `bytes` are what an actor uploaded to `key`. An upload after a fault changed `key` does not count. */
  function isIntact(key: string, bytes?: Buffer) {
    for (const change of bytes ? listChanges(key, 'primary') : []) {
      if (change.fault) return false;
      if (change.invocation?.purpose !== 'replicate' && change.bytes?.equals(bytes)) return true;
    }
    return false;
  }

  /**
   * Whether a fault changed `key` in a way that only a verification can find: at rest, or in a write over an existing
   * object by an invocation that another fault then kept from checking it.
   */
  const isSilentlyCorrupted = (key: string) =>
    listChanges(key).some(
      ({ fault, invocation, bucket, stepIndex }) =>
        fault && (!invocation || (invocation.faultCount > 1 && readAt(bucket, key, stepIndex - 1))),
    );

  return { objectChanges, listChanges, readAt, isIntact, isSilentlyCorrupted };
}
