import { render } from 'preact';
import { EXTENSION_ELEMENT } from '../shell/extension-element.ts';
import { LocalTools } from './tools.tsx';

customElements.define(
  EXTENSION_ELEMENT,
  class extends HTMLElement {
    connectedCallback(): void {
      // The console's Preact instance owns this element, so this bundle renders into a child element.
      const root = this.appendChild(document.createElement('div'));
      render(<LocalTools />, root);
    }

    disconnectedCallback(): void {
      if (this.firstElementChild) render(null, this.firstElementChild);
      this.replaceChildren();
    }
  },
);
