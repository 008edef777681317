import { join } from "node:path";
import { defineConfig } from "vitest/config";

export default defineConfig({
  root: join(import.meta.dirname, ".."),
  test: { include: ["interop/*.test.ts"], globalSetup: "interop/install.mjs", testTimeout: 180_000 },
});
