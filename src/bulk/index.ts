export { paced } from './paced.js';
