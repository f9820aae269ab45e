import { createClient } from '../../../connection.ts';
import { CliError, toCliError } from '../../../errors.ts';
import { createInterruptSignal } from '../../../interrupt.ts';
import { printJson, printLine } from '../../../terminal.ts';
import type { DoctorContext, DoctorFlags } from './context.ts';
import { checkApiCors, checkBucketCors } from './cors.ts';
import {
  checkConfirm,
  checkDownload,
  checkIngest,
  checkOrderCreation,
  checkReplica,
  checkUpload,
  cleanUpOrder,
} from './order.ts';
import { checkApi, checkKey, checkSweep } from './service.ts';

interface Check {
  name: string;
  /** The name of the check that must pass first. */
  dependsOn?: string;
  /** Resolves to a description of the result, or throws if the check fails. */
  run(context: DoctorContext): Promise<string>;
  /** Used unless `run` throws a `CliError`. */
  advice?: string;
}

interface CheckResult {
  name: string;
  status: 'ok' | 'failed' | 'skipped';
  detail: string;
  advice?: string;
}

/** Lower than the SDK's default, because retries would hide the failures that `doctor` must report. */
const RETRIES = 2;

/** `confirm` runs late, so that the real worker cannot affect other checks and holds the order only briefly. */
const checks: Check[] = [
  { name: 'api', run: checkApi },
  { name: 'key', dependsOn: 'api', run: checkKey },
  { name: 'api-cors', dependsOn: 'api', run: checkApiCors },
  { name: 'sweep', dependsOn: 'key', run: checkSweep },
  { name: 'order', dependsOn: 'key', run: checkOrderCreation, advice: "Read the api function's logs." },
  { name: 'bucket-cors', dependsOn: 'order', run: checkBucketCors },
  {
    name: 'upload',
    dependsOn: 'order',
    run: checkUpload,
    advice: "Check that this host can reach the bucket, and that the bucket's policy and KMS key allow the upload.",
  },
  { name: 'ingest', dependsOn: 'upload', run: checkIngest },
  { name: 'download', dependsOn: 'ingest', run: (context) => checkDownload(context, 'primary') },
  { name: 'replica', dependsOn: 'ingest', run: checkReplica },
  { name: 'confirm', dependsOn: 'upload', run: checkConfirm, advice: "Read the confirm function's logs." },
  { name: 'clean-up', dependsOn: 'order', run: cleanUpOrder },
];

async function runCheck(
  { name, dependsOn, run, advice }: Check,
  context: DoctorContext,
  previousResults: CheckResult[],
): Promise<CheckResult> {
  if (context.signal.aborted && run !== cleanUpOrder) return { name, status: 'skipped', detail: 'interrupted' };
  if (previousResults.some((result) => result.name === dependsOn && result.status !== 'ok')) {
    return { name, status: 'skipped', detail: `requires ${dependsOn}` };
  }
  try {
    return { name, status: 'ok', detail: await run(context) };
  } catch (error) {
    const cliError = toCliError(error);
    return {
      name,
      status: 'failed',
      detail: cliError.message,
      advice: cliError === error ? cliError.advice : (advice ?? cliError.advice),
    };
  }
}

function printResult({ name, status, detail, advice }: CheckResult): void {
  const prefix = `${(status === 'failed' ? 'FAILED' : status).padEnd(9)}${name.padEnd(13)}`;
  printLine(prefix + detail);
  if (advice) printLine(' '.repeat(prefix.length) + advice);
}

export async function runDoctor(flags: DoctorFlags): Promise<void> {
  const tollgate = createClient('operator', { retries: RETRIES, uploadRetries: RETRIES });
  const origin = flags.origin ?? new URL(tollgate.url).origin;
  const context: DoctorContext = {
    tollgate,
    flags,
    origin,
    signal: createInterruptSignal(),
    sampleFiles: [],
    downloadUrls: [],
  };
  const results: CheckResult[] = [];
  for (const check of checks) {
    const result = await runCheck(check, context, results);
    results.push(result);
    if (!flags.json) printResult(result);
  }
  if (flags.json) printJson(results);
  context.signal.throwIfAborted();
  const failedNames = results.filter(({ status }) => status === 'failed').map(({ name }) => name);
  if (failedNames.length > 0) throw new CliError(`These checks failed: ${failedNames.join(', ')}.`);
}
