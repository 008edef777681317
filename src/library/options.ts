import type { ConfigInput } from "../config/index.ts";
import type { Tool } from "../core/tool.ts";
import type { LanguageModel } from "../models/sdk.ts";
import type { OnClarify } from "../tools/clarify.ts";
import type { WorkerDefinition } from "../workers/define.ts";

export interface OpenOptions {
  /** Default: `$DEPUTE_HOME`, else `~/.depute`. */
  readonly home?: string;
  readonly profile?: string;
  /** Laid over the home's config.yaml. */
  readonly config?: ConfigInput;
  /** Tools of your own, from `defineTool`. Only a process that has them can resume a task that uses them. */
  readonly tools?: readonly Tool[];
  /** Workers of your own, from `defineWorker`. Only a process that has one can resume its tasks. */
  readonly workers?: readonly WorkerDefinition[];
  /** Any AI SDK language model, in place of the configured default. */
  readonly model?: LanguageModel;
  /** Default: `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Where tasks work unless they say otherwise. Default: the current folder. */
  readonly cwd?: string;
  /** Answers the `clarify` tool, in tasks submitted as `interactive`. */
  readonly onClarify?: OnClarify;
  /** Told what a user should know and no task's result says. */
  readonly onNotice?: (text: string) => void;
}
