// Emulates a Lambda cold start: loads the bundle and invokes it once. Uses no streams before responding, because
// loading them here would hide that cost from every handler.
const { createRequire } = process.getBuiltinModule('node:module');
const { writeSync } = process.getBuiltinModule('node:fs');

const [bundleUrl, event] = process.argv.slice(2);
const { handler } = bundleUrl.endsWith('.cjs')
  ? createRequire(bundleUrl)(process.getBuiltinModule('node:url').fileURLToPath(bundleUrl))
  : await import(bundleUrl);
const response = await handler(JSON.parse(event), { getRemainingTimeInMillis: () => 300_000 });
writeSync(1, `${JSON.stringify({ response })}\n`);
// Stays alive until stdin closes, so that the parent can read its peak memory.
process.stdin.on('end', () => process.exit()).resume();
