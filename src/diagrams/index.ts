export { toDot } from './dot.js';
export { toMermaid } from './mermaid.js';
export { toSvg } from './svg.js';
