import { atMost } from '../aws/expressions.ts';
import { listShards } from '../aws/listing.ts';
import type { Query } from '../aws/table.ts';
import { isDefined, splitIntoChunks } from '../lib/arrays.ts';
import { awaitAllSettled, mapConcurrently } from '../lib/concurrency.ts';
import { toErrorInfo } from '../lib/errors.ts';
import type { Services } from '../services.ts';
import type { DueRow, TaskType } from '../tasks/due.ts';

const ROWS_PER_BATCH = 100;
const ROWS_PER_PAGE = 100;

interface IterationOptions {
  maxCount?: number;
  overdueMs?: number;
  /** Overrides `overdueMs`. */
  dueBy?: number;
  /** Ends the iteration early. */
  isDone?: () => boolean;
}

/** One run of the sweep. A failure is counted and logged, and stops nothing else. */
export class SweepRun {
  readonly services: Services;
  errorCount = 0;
  readonly hasTime: () => boolean;

  constructor(services: Services, hasTime: () => boolean) {
    this.services = services;
    this.hasTime = hasTime;
  }

  async runStep<Result>(stepName: string, step: Promise<Result>): Promise<Result | undefined> {
    try {
      return await step;
    } catch (error) {
      this.errorCount++;
      this.services.log.error(`Sweep step failed: ${stepName}`, { cause: toErrorInfo(error) });
      return undefined;
    }
  }

  /**
   * Passes the overdue rows of `type` to `handle` in batches, oldest first and freshly read, until none is left or the
   * deadline is reached. Resolves to the row count.
   */
  async forEachBatch<Row extends DueRow>(
    type: TaskType,
    handle: (rows: Row[]) => Promise<unknown>,
    {
      maxCount = Infinity,
      overdueMs = 0,
      dueBy = this.services.clock.now() - overdueMs,
      isDone,
    }: IterationOptions = {},
  ): Promise<number> {
    const { table } = this.services;
    const mayContinue = (): boolean => this.hasTime() && !isDone?.();
    const shards = listShards(type);
    let rowCount = 0;
    let openQueries: Query[] = shards.map((duePk) => ({ index: 'due', where: { duePk, dueAt: atMost(dueBy) } }));
    while (openQueries.length > 0 && rowCount < maxCount && mayContinue()) {
      const limit = Math.min(ROWS_PER_PAGE, Math.ceil((maxCount - rowCount) / openQueries.length));
      const pages = await awaitAllSettled(openQueries.map((query) => table.query<DueRow>({ ...query, limit })));
      const entries = pages.flatMap(({ rows }) => rows).sort((a, b) => (a.dueAt ?? 0) - (b.dueAt ?? 0));
      for (const batch of splitIntoChunks(entries, ROWS_PER_BATCH)) {
        if (!mayContinue()) break;
        const rows = (await table.getMany<Row>(batch)).filter(isDefined);
        const stillDue = rows.filter(({ duePk = '', dueAt = Infinity }) => shards.includes(duePk) && dueAt <= dueBy);
        await this.runStep(type, handle(stillDue));
      }
      rowCount += entries.length;
      openQueries = openQueries
        .map((query, index) => ({ ...query, after: pages[index]?.next }))
        .filter(({ after }) => after);
    }
    return rowCount;
  }

  forEachRow<Row extends DueRow>(
    type: TaskType,
    handle: (row: Row) => Promise<unknown>,
    options?: IterationOptions,
  ): Promise<number> {
    const handleAll = (rows: Row[]): Promise<unknown> =>
      mapConcurrently(rows, (row) => this.runStep(`${type} ${row.pk}`, handle(row)));
    return this.forEachBatch(type, handleAll, options);
  }
}
