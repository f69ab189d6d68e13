import { existsSync } from 'node:fs';
import { basename, extname, isAbsolute, join, resolve } from 'node:path';
import { findProgram } from '../toolchain.js';
import type { Contender } from './contenders.js';

const BUILD_FOLDERS = ['.', 'dist', 'build', 'target/release'];

/** The program that meets a requirement. For a path inside an image, that is one of the same name on PATH. */
export function locateProgram(requirement: string): string | undefined {
  if (!isAbsolute(requirement)) return findProgram(requirement);
  const name = basename(requirement);
  return findProgram(requirement) ?? findProgram(name) ?? findProgram(name.replace(/(\.\d+)+$/, ''));
}

/** True when a contender's ARTIFACT is a path inside the image of its Dockerfile, as in the series. */
export function isInImage({ dir, artifact: [path = ''] }: Contender): boolean {
  return isAbsolute(path) && (existsSync(join(dir, 'Dockerfile')) || !existsSync(path));
}

/** The contender with the file that stands here for the ARTIFACT of its image: one of that name, or else its script. */
export function locateArtifact(contender: Contender): Contender {
  if (!isInImage(contender)) return contender;
  const { dir, artifact, source, runtime } = contender;
  const [inImage = ''] = artifact;
  const built = BUILD_FOLDERS.map((folder) => join(folder, basename(inImage)));
  const scripts = source.filter((file) => runtime.length > 0 && ['', extname(file)].includes(extname(inImage)));
  const found = [...built, ...scripts].find((path) => !isAbsolute(path) && existsSync(resolve(dir, path))) ?? inImage;
  const swap = (path: string): string => (path === inImage ? found : path);
  return { ...contender, artifact: artifact.map(swap), source: source.map(swap) };
}
