// Loaded with `--import`, which worker threads inherit. The options are in this module's query string.
const options = new URL(import.meta.url).searchParams;
const offsetMs = Number(options.get('offsetMs'));

const readSystemTime = Date.now;
Date.now = () => readSystemTime() + offsetMs;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], newTarget),
});

// A suspended function never finishes loading, so its messages stay queued.
if (options.getAll('suspend').includes(process.env.AWS_LAMBDA_FUNCTION_NAME)) {
  await new Promise(() => setInterval(() => {}, 60_000));
}
