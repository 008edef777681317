import { join } from "node:path";
import { statsOf } from "../../../host/snapshots/ignored.ts";

/** What installers, builds and test runs leave behind, by its path. */

const named = (...names: RegExp[]) => new RegExp(`(?:^|/)(?:${names.map(({ source }) => source).join("|")})(?:/|$)`);

/** Tools leave these whether or not a project ignores them. */
export const LITTER = named(
  /\.git|node_modules|\.?venv|__pycache__|[^/]+\.(?:pyc|egg-info|tsbuildinfo)|\.(?:tox|nox|hypothesis|gradle|next|turbo)/,
  /htmlcov|\.coverage|\.[\w-]*cache|\.DS_Store|\.depute-[^/]*\.tmp/,
);

export const OUTPUT = named(
  /dist|_?build|\.build|target|out|obj|coverage|test-results|playwright-report|DerivedData|\.idea/,
  /\.(?:coverage\.[^/]*|nyc_output|nuxt|svelte-kit|output|vite|dart_tool|eggs)|\.husky\/_/,
  /[^/]+\.(?:log|[oad]|so|dylib|class|lcov|gc(?:da|no)|sw[op])|(?:coverage|junit)\.\w+|lcov\.info/,
  /\.claude\/settings\.local\.json/,
);

/** Output too, in a folder of any name that holds no source. */
export const COMPILED = /\.(?:[cm]?js|d\.[cm]?ts|map|css)$/;

export const isVirtualenv = (folder: string): boolean =>
  ["pyvenv.cfg", "bin/python"].every((part) => statsOf(join(folder, part)));
