import { defineBenchmark } from '../lib/context.ts';
import type { Benchmark } from '../lib/rows.ts';
import { measureColdStart } from './cold-start.ts';
import { measureCost } from './cost.ts';
import { measureCounts } from './counts.ts';
import { drainBacklog } from './drain.ts';
import { measureErasure } from './erasure.ts';
import { measureGrowth } from './growth/growth.ts';
import { measureHotAccount } from './hot-account.ts';
import { measureLag } from './lag.ts';
import { measureOutage } from './outage.ts';
import { measureRelayMemory } from './relay-memory.ts';
import { measureRestore } from './restore/restore.ts';
import { measureSigning } from './signing.ts';
import { measureThrottledReplica } from './throttled-replica.ts';

export const benchmarks: Benchmark[] = [
  defineBenchmark('cold-start', 'Cold start', measureColdStart),
  defineBenchmark('signing', 'Signing URLs', measureSigning),
  defineBenchmark('drain', 'Draining a backlog to another store', drainBacklog),
  defineBenchmark('lag', 'Replication lag', measureLag),
  defineBenchmark('small-replica', 'A replica that serves four requests at once', measureThrottledReplica),
  defineBenchmark('relay-memory', 'Memory while relaying', measureRelayMemory),
  defineBenchmark('outage', 'An outage of the replica', measureOutage),
  defineBenchmark('hot-account', 'A hot account', measureHotAccount),
  defineBenchmark('erasure', 'Erasing a large account', measureErasure),
  defineBenchmark('restore', 'Restoring from the journal', measureRestore),
  defineBenchmark('growth', 'Every route and command, at ten times the size', measureGrowth),
  defineBenchmark('counts', 'Calls and capacity', measureCounts),
  defineBenchmark('cost', 'Cost', measureCost),
];
