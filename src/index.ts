export type { Config, ConfigInput } from "./config/index.ts";
export type { Brief, Requirement } from "./core/brief.ts";
export type { Cost, ModelCost } from "./core/cost.ts";
export { DeputeError, type ErrorCode } from "./core/errors.ts";
export type { JournalEvent, TaskEvent } from "./core/events.ts";
export type { Confidence, GradedClaim, Report, Verdict } from "./core/report.ts";
export type { ExitReason, Task, TaskCost, TaskStatus } from "./core/task.ts";
export type { Tool, ToolContext } from "./core/tool.ts";
export type { AtomicClaim } from "./core/transcript.ts";
export type * from "./library/api.ts";
export {
  type DelegationInput,
  type DelegationResult,
  type DelegationTool,
  type DelegationToolOptions,
  delegationTool,
} from "./library/delegation-tool.ts";
export { openDepute } from "./library/open.ts";
export type { OpenOptions } from "./library/options.ts";
export { defineTool, type ToolDefinition } from "./tools/define.ts";
export {
  defineWorker,
  type WorkerAnswer,
  type WorkerCall,
  type WorkerDefinition,
  type WorkerTurn,
} from "./workers/define.ts";
