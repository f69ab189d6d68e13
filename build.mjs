import './scripts/build.mjs';
