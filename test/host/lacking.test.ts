import { expect, test, vi } from "vitest";
import { capture } from "../../src/host/capture.ts";
import { askGit } from "../../src/host/git.ts";
import { grantsFor, openWorkspace } from "../../src/host/workspace.ts";
import { ensureWorktree, planWorktrees } from "../../src/host/worktree.ts";
import { scratch } from "../support/scratch.ts";

// A machine on which no launcher works.
vi.mock("../../src/host/sandbox/bubblewrap.ts", () => ({ bubblewrap: async () => undefined }));
vi.mock("../../src/host/sandbox/landlock.ts", () => ({ landlock: async () => undefined }));
vi.mock("../../src/host/sandbox/seatbelt.ts", () => ({ seatbelt: async () => undefined }));
// The system's git comes first whatever PATH says, so an old one can only be stood in for here.
vi.mock("../../src/host/capture.ts", { spy: true });

test("a git that would run hooks is refused", async () => {
  const { dir, write } = scratch();
  const old = write("git-2.30", '#!/bin/sh\necho "unknown option: $1" >&2; exit 129');
  capture.mockImplementationOnce((_, args, options) => capture(old, args, options));
  await expect(askGit(["rev-parse", "HEAD"], { cwd: dir })).rejects.toThrow("git 2.32 or later");
});

/** A user with a filter set up for all repositories, as `git lfs install` leaves it. */
async function fileInWorktree(attributes, sandbox) {
  const { dir, home, env, sh, read } = scratch({ git: true, files: { a: "stored", ".gitattributes": attributes } });
  sh("git config --global filter.lfs.smudge 'tr a-z A-Z'");
  const asked = grantsFor({ cwd: dir, home, env, sandbox }).grants;
  const [{ worktree, grants }] = (await planWorktrees({ grants: asked, home, count: 1 })).plans;
  await ensureWorktree({ worktree, workspace: openWorkspace({ home, homes: [], sessionId: "s", grants, env }) });
  return read(`${worktree.path}/a`);
}

test("with no sandbox to be had, only a repository that uses a filter needs --no-sandbox", async () => {
  expect(await fileInWorktree("# a filter=lfs", true)).toBe("stored");
  await expect(fileInWorktree("a filter=lfs", true)).rejects.toThrow("--no-sandbox");
  expect(await fileInWorktree("a filter=lfs", false)).toBe("STORED");
});
