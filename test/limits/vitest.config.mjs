import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/limits/*.slow.ts"], testTimeout: 300_000, hookTimeout: 60_000 },
});
