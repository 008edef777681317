import type { Requirement } from "../core/brief.ts";
import type { Field } from "./fields.ts";
import { isGraded, type SectionKind } from "./sections.ts";

export type Bullet = Omit<Requirement, "id">;

/** What one part of a brief yields. */
export interface Draft {
  /** Without hidden checks. */
  readonly text: string;
  readonly bullets: readonly Bullet[];
  readonly fields: readonly Field[];
  readonly title?: string;
}

export const toBullet = (text: string, kind: SectionKind | undefined): Bullet => ({
  text,
  section: isGraded(kind) && kind !== "hidden" ? kind : "acceptance",
  hidden: kind === "hidden",
});
