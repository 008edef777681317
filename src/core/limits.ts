const KB = 1024;
const MB = 1024 * KB;

/** Past one of these comes a quick refusal that names it. */
export const LIMITS = {
  briefBytes: MB,
  requirements: 1000,
  imageBytes: 20 * MB,
  images: 8,
  schemaBytes: 256 * KB,
  schemaDepth: 64,
  transcriptBytes: 500 * MB,
  pendingTasks: 100_000,
} as const;
