import { readFileSync } from "node:fs";
import { defineConfig } from "rolldown";
import { licences } from "./scripts/licences.mjs";

const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

// Dev dependencies that the source imports are bundled, which halves start-up. So is the part of zod that we use.
const installed = Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => name !== "zod");

export default defineConfig({
  input: { cli: "src/cli/main.ts", index: "src/index.ts" },
  plugins: [licences()],
  platform: "node",
  resolve: { mainFields: ["module", "main"] },
  external: (id) => installed.some((name) => id === name || id.startsWith(`${name}/`)),
  output: {
    dir: "dist",
    cleanDir: true,
    chunkFileNames: "chunks/[name]-[hash].js",
    // Short, plain ASCII is quicker to load. Functions keep their names, for stack traces.
    minify: { mangle: { keepNames: true }, codegen: { removeWhitespace: false, asciiOnly: true } },
    comments: false,
    // Node spends a millisecond on each file that it loads, so what every run needs is one file.
    codeSplitting: {
      groups: [
        { name: "basics", test: /src\/core\/(errors|text)\.ts$/ },
        { name: "library", tags: ["$initial"], test: (id) => !id.includes("/src/cli/") },
      ],
    },
  },
});
