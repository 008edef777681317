import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/postgres/**", "test/browser/**", "test/package/**", "test/docs/examples/**"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: "150%",
  },
});
