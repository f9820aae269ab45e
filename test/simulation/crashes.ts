import { runFlow } from './flow.ts';
import { describeViolation } from './model/invariants.ts';

/** Runs `flow` once per crash point: before each call that `isSelected` accepts, and after it if it is a write. */
export async function enumerateCrashes(flow, isSelected: (call) => boolean = () => true) {
  const problems: string[] = [];
  const checkResult = (label: string, { violations, status }) => {
    for (const violation of violations) problems.push(`${label}: ${describeViolation(violation)}`);
    if (status !== flow.expectedStatus)
      problems.push(`${label}: expected the final status ${flow.expectedStatus}, got ${status}`);
  };
  const baseline = await runFlow(flow);
  checkResult('with no crash', baseline);
  if (flow.injectFault && baseline.faultCount === 0) problems.push('flow.injectFault matched no request');
  for (const purpose of flow.crashTargets) {
    if (!baseline.calls.some(({ invocation }) => invocation.purpose === purpose))
      problems.push(`flow.crashTargets names ${purpose}, which made no matching call`);
  }
  let crashCount = 0;
  for (const [index, call] of baseline.calls.entries()) {
    if (!isSelected(call)) continue;
    // A crash after a read leaves the same state as a crash before it.
    for (const timing of call.isWrite ? ['failBefore', 'failAfter'] : ['failBefore']) {
      const label = `${call.invocation.label}, ${timing} ${call.operation} ${call.target}`;
      const result = await runFlow(flow, { crash: { index, timing } });
      checkResult(label, result);
      if (result.crashCount !== 1) problems.push(`${label}: expected 1 crash, got ${result.crashCount}`);
      crashCount++;
    }
  }
  return { crashCount, problems };
}
