// Every type that the API mentions has a name here.
export type { Env } from "./config/env-file.ts";
export type { Config, ConfigInput, ModelConfig } from "./config/schema.ts";
export type { Settings } from "./config/settings.ts";
export type { Brief, Requirement } from "./core/brief.ts";
export type { Cost, ModelCost } from "./core/cost.ts";
export { DeputeError, type ErrorCode } from "./core/errors.ts";
export type { JournalEvent, MessageCause, Nudge, TaskEvent } from "./core/events.ts";
export type { AssistantMessage, Json, Message, ToolCall, ToolMessage, UserMessage } from "./core/message.ts";
export type { Charge, Usage } from "./core/model.ts";
export type { RecordQuery, Records, StoredRecord } from "./core/records.ts";
export type { ClaimKind, Confidence, EvidenceTier, GradedClaim, Report, Verdict } from "./core/report.ts";
export type { Mask } from "./core/secrets.ts";
export type { ModelSpend, Phase, TaskQuery } from "./core/store.ts";
export type {
  Budget,
  Checkpoint,
  Ending,
  ExitReason,
  Outcome,
  Remote,
  Skill,
  Task,
  TaskCost,
  TaskSpec,
  TaskStatus,
  TreeState,
  Worktree,
} from "./core/task.ts";
export type { FileHistory, Tool, ToolContext, ToolSpec } from "./core/tool.ts";
export type { AtomicClaim, HermesMessage, HermesSession, SessionSummary } from "./core/transcript.ts";
export type { Grants, Policy, Workspace } from "./core/workspace.ts";
export type { StayOptions } from "./engine/runner.ts";
export type * from "./library/api.ts";
export {
  type DelegatedTask,
  type DelegationCall,
  type DelegationInput,
  type DelegationResult,
  type DelegationTool,
  type DelegationToolOptions,
  delegationTool,
} from "./library/delegation-tool.ts";
export type { Labels, Metric, Sample } from "./library/observe/series.ts";
export { openDepute } from "./library/open.ts";
export type { OpenOptions } from "./library/options.ts";
export type { CleanResult } from "./library/worktrees/clean.ts";
export type { MergeResult } from "./library/worktrees/merge.ts";
export type { LanguageModel } from "./models/sdk.ts";
export type { OnClarify, Question } from "./tools/clarify.ts";
export { defineTool, type InputSchema, type ToolDefinition } from "./tools/define.ts";
export type { PlannedCheck } from "./verify/explain.ts";
export {
  defineWorker,
  type WorkerAnswer,
  type WorkerCall,
  type WorkerDefinition,
  type WorkerTurn,
} from "./workers/define.ts";
export type { Turn } from "./workers/turn.ts";
