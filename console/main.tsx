import { render } from 'preact';
import { App } from './session/app.tsx';
import { startRouter } from './session/router.ts';

// By default, a file dropped outside a drop zone makes the browser navigate to it.
for (const type of ['dragover', 'drop'] as const) {
  addEventListener(type, (event) => event.dataTransfer?.types.includes('Files') && event.preventDefault());
}

startRouter();
render(<App />, document.body);
