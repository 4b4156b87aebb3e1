export { suggestion } from '../core/suggest.js';
