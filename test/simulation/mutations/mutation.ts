import { bundleHandlers, type SourceEdit } from '../engine/bundle.ts';
import { runFlow } from '../flow.ts';
import { FLOWS } from '../flows.ts';
import type { Profile } from '../submissions/profile.ts';
import { buildProduct, runSubmissions } from '../submissions/run.ts';

/** Most profiles need one run. Further seeds keep a mutation test independent of any one interleaving. */
const MAX_SEED = 40;

/** Removes one guard from the source. It sets either `flow` or `profile`. */
export interface Mutation {
  /** A second edit removes a redundant guard that would mask the first. */
  edits: SourceEdit[];
  /** The name of the check that must fail. */
  invariant: string;
  /** A key of `FLOWS`. */
  flow?: string;
  /** Restricts the users of a submission run to the behaviour that needs the guard. */
  profile?: Partial<Profile>;
}

export const createEdit = (file: string, find: string, replace = ''): SourceEdit => ({ file, find, replace });

async function createRunner({ flow, profile }: Mutation, edits: SourceEdit[]) {
  if (flow) {
    const product = edits.length > 0 ? await bundleHandlers(edits) : undefined;
    return () => runFlow(FLOWS[flow], { product });
  }
  const product = await buildProduct(edits);
  return (seed: number) => runSubmissions(seed, product, profile);
}

/**
 * Returns the first seed at which the mutant violates `mutation.invariant`, and throws if there is none. With
 * `runsControl`, the unmodified code must have no violation at that seed.
 */
export async function killMutant(mutation: Mutation, { runsControl = false } = {}) {
  const runMutant = await createRunner(mutation, mutation.edits);
  const reported = new Set<string>();
  for (let seed = 1; seed <= (mutation.flow ? 1 : MAX_SEED); seed++) {
    for (const { invariant } of (await runMutant(seed)).violations) reported.add(invariant);
    if (!reported.has(mutation.invariant)) continue;
    const [violation] = runsControl ? (await (await createRunner(mutation, []))(seed)).violations : [];
    if (violation) throw new Error(`The unmodified code violates ${violation.invariant}: ${violation.detail}`);
    return seed;
  }
  throw new Error(`Expected a violation of ${mutation.invariant}, got [${[...reported]}].`);
}
