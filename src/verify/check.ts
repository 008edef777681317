import type { Verdict } from "../core/report.ts";

export type CheckName = "tests" | "typecheck" | "lint" | "build" | "format";

export interface CommandCheck {
  readonly kind: "command";
  readonly command: string;
  /** Absent when the bullet speaks only of output. */
  readonly exit?: number | "nonzero";
  /** The empty string asks for no output at all. */
  readonly prints?: string;
  /** The output must be `prints` and nothing else. */
  readonly exactly?: boolean;
  /** The bullet speaks of the tests that were there before the work. */
  readonly existing?: boolean;
}

/** "Tests pass": the command comes from `verify.checks` or the project. */
export interface NamedCheck {
  readonly kind: "named";
  readonly name: CheckName;
  readonly existing?: boolean;
}

export interface FileCheck {
  readonly kind: "file";
  readonly path: string;
  /** Absent when the bullet speaks only of existence. */
  readonly text?: string;
  readonly negated: boolean;
  readonly type?: "file" | "folder";
  /** It may name a function, a route or a branch, so finding no such file proves nothing. */
  readonly doubtful: boolean;
}

export interface AnswerCheck {
  readonly kind: "answer";
  readonly text: string;
  readonly negated: boolean;
}

interface Change<Rule> {
  readonly kind: "change";
  readonly rule: Rule;
}

export interface UntouchedCheck extends Change<"untouched"> {
  /** Files, folders or globs. */
  readonly paths: readonly string[];
  readonly except?: readonly string[];
  /** Absent when every change is forbidden. */
  readonly kinds?: readonly ("added" | "modified" | "deleted")[];
}

export interface ConfinedCheck extends Change<"confined"> {
  readonly paths: readonly string[];
}

export interface SizeCheck extends Change<"size"> {
  /** An edited line is two diff lines, but may be meant as one changed line. */
  readonly unit: "diff lines" | "changed lines" | "added lines" | "files";
  readonly most: number;
}

export interface DependencyCheck extends Change<"dependencies"> {
  readonly runtimeOnly?: boolean;
}

export interface CommitCheck extends Change<"commit" | "no commit"> {
  readonly message?: string;
  /** Absent when `message` is the whole subject. */
  readonly match?: "start" | "part";
}

/** Compares the result with how things stood when the work began. */
export type ChangeCheck = UntouchedCheck | ConfinedCheck | SizeCheck | DependencyCheck | CommitCheck;

export type Check = CommandCheck | NamedCheck | FileCheck | AnswerCheck | ChangeCheck;

export interface Plan {
  /** All must hold, so any one of them can FAIL the bullet. */
  readonly checks: readonly Check[];
  /** The words that no check covers. While there are any, checks alone cannot PASS the bullet. */
  readonly rest: readonly string[];
}

/** What one check found. */
export interface Finding {
  readonly verdict: Verdict;
  /** One line. */
  readonly summary: string;
  /** The end of a command's output. */
  readonly output?: string;
  /** On an UNSURE that judgement could settle: what the judge should weigh. Any other UNSURE stands. */
  readonly forJudge?: string;
}

export const pass = (summary: string): Finding => ({ verdict: "PASS", summary });
export const fail = (summary: string): Finding => ({ verdict: "FAIL", summary });
export const forJudge = (summary: string, ask: string): Finding => ({ verdict: "UNSURE", summary, forJudge: ask });
export const unsure = (summary: string): Finding => ({ verdict: "UNSURE", summary });
