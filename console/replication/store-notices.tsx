import type { VNode } from 'preact';
import { formatCount } from '../../client/format.ts';
import type { BreakerState, FormerReplica, ReplicationHealth } from '../../client/index.ts';
import { Notice } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';

const outageEffects = {
  replica: 'Uploads continue, and copies resume when it recovers.',
  primary: 'Files that were copied are downloaded from the replica, and copies resume when it recovers.',
};

function OutageNotice({ store, breaker }: { store: keyof typeof outageEffects; breaker?: BreakerState }): VNode | null {
  if (!breaker?.since) return null;
  return (
    <Notice tone="danger">
      The {store} has been failing since <Time at={breaker.since} />. {outageEffects[store]}
      {breaker.cause && (
        <p class="muted">
          {breaker.cause.type}: {breaker.cause.message}
        </p>
      )}
    </Notice>
  );
}

function FormerReplicaNotice({ store, uncopiedCount }: { store: FormerReplica; uncopiedCount: number }): VNode {
  const { bucket, endpoint, replacedAt, remainingFiles } = store;
  const reason = remainingFiles > 0 ? `: it holds the only replica of ${formatCount(remainingFiles, 'file')}` : '';
  return (
    <Notice tone="warning">
      <strong>{bucket}</strong> at {endpoint ?? 'Amazon S3'} was the replica until <Time at={replacedAt} />, and
      Tollgate no longer deletes from it.{' '}
      {remainingFiles + uncopiedCount > 0
        ? `Keep it until Backlog and Failed are 0${reason}. Then empty it yourself`
        : 'Empty it yourself'}
      , unless it is the current replica under another address.
    </Notice>
  );
}

export function StoreNotices({ health }: { health: ReplicationHealth }): VNode {
  return (
    <>
      <OutageNotice store="primary" breaker={health.primaryBreaker} />
      {health.journal.state === 'SUPERSEDED' ? (
        <Notice tone="danger">
          Another deployment has been restored from this one, which no longer writes to the replica. Send all traffic to
          the other.
        </Notice>
      ) : (
        <OutageNotice store="replica" breaker={health.breaker} />
      )}
      {health.journal.state === 'AWAITING_RESTORE' && (
        <Notice tone="warning">
          The table lacks changes that the replica holds. Run <code>tollgate restore</code> to bring it up to date.
        </Notice>
      )}
      {health.formerReplicas?.map((store) => (
        <FormerReplicaNotice
          key={`${store.endpoint}/${store.bucket}`}
          store={store}
          uncopiedCount={health.backlog + health.failed}
        />
      ))}
    </>
  );
}
