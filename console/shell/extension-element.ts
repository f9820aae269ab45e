/** A custom element rendered above every admin page. It is empty unless another script defines it. */
export const EXTENSION_ELEMENT = 'tollgate-extras';
