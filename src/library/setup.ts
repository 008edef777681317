import type { Settings } from "../config/index.ts";
import type { Model } from "../core/model.ts";
import type { Mask } from "../core/secrets.ts";
import type { Worker } from "../core/worker.ts";
import type { Toolbox } from "./toolbox.ts";

/** What one `openDepute()` has to work with. */
export interface Setup {
  readonly settings: Settings;
  readonly cwd: string;
  readonly toolbox: Toolbox;
  readonly mask: Mask;
  /** Nothing was given in code, so another process can be set up just the same. */
  readonly isFromHomeAlone: boolean;
  modelNamed(name?: string): Model;
  /** Throws for one that is unknown or cannot run here. */
  workerNamed(name: string): Worker;
  /** Adds the credentials in a project's .env files to the mask. */
  learnSecretsOf(folder: string): void;
  notify(text: string): void;
}
