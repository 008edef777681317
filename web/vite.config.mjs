import { defineConfig } from "vite";
import { licences } from "../scripts/licences.mjs";

export default defineConfig({
  plugins: [licences()],
  // Nothing is inlined, since the content security policy allows only the server's own files.
  build: { outDir: "../dist/web", emptyOutDir: true, assetsInlineLimit: 0, modulePreload: { polyfill: false } },
});
