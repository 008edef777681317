import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/postgres/**/*.test.ts"],
    globalSetup: "test/postgres/setup.ts",
    testTimeout: 150_000,
    hookTimeout: 60_000,
    // Much of the time goes in waiting for leases to run out.
    maxWorkers: 3,
  },
});
