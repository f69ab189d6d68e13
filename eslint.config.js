import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const LAYERS = [
  'protocol',
  'flow',
  'sse',
  'state',
  'transport',
  'tools',
  'conversation',
  'rest',
  'bulk',
  'partial',
  'testing',
  'cli',
  'harness',
];

const forbidImports = (layer, folders, message) => ({
  files: [`src/${layer}/**`],
  rules: { 'no-restricted-imports': ['error', { patterns: [{ regex: `^\\.\\./(${folders.join('|')})/`, message }] }] },
});

export default defineConfig(
  globalIgnores(['**/dist', 'build', '**/.angular', 'coverage']),
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] },
  },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  {
    files: ['src/**/*.ts', 'examples/smallest/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  LAYERS.slice(0, -1).map((layer, at) =>
    forbidImports(layer, LAYERS.slice(at + 1), 'Imports point to earlier layers.'),
  ),
);
