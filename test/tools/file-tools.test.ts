import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { MASKED } from "../../src/core/secrets.ts";
import { replaceText } from "../../src/tools/files/replace.ts";
import { applyHunks, parsePatch } from "../../src/tools/files/v4a.ts";
import { patch } from "../../src/tools/patch.ts";
import { readFile } from "../../src/tools/read-file.ts";
import { searchFiles } from "../../src/tools/search-files.ts";
import { writeFile } from "../../src/tools/write-file.ts";
import { toolWorld } from "../support/tools.ts";

const v4a = (...lines) => ({ mode: "patch", patch: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });

/** The context of another task in the same folder. */
function sibling(taskId) {
  const files = { since: Date.now(), versions: new Map(), commands: [] };
  return { taskId, files, sawFile: (path, version) => files.versions.set(path, version) };
}

test("the four specs stay small", () => {
  const tools = [readFile, writeFile, patch, searchFiles];
  const specs = tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  expect(JSON.stringify(specs).length).toBeLessThan(2400);
});

describe("read_file", () => {
  test("returns text as it is, a page at a time", async () => {
    const w = toolWorld({ files: { a: "\uFEFFone\r\ntwo\r\nthree", empty: "" } });
    const whole = { content: "one\r\ntwo\r\nthree", total_lines: 3, truncated: false, hint: null };
    expect(await w.call(readFile, { path: "a" })).toMatchObject(whole);
    expect(await w.call(readFile, { path: "a", offset: 2, limit: 1 })).toMatchObject({
      content: "two\r\n",
      truncated: true,
    });
    expect(await w.call(readFile, { path: "a", offset: 9 })).toMatchObject({
      content: "",
      hint: "The file ends at line 3.",
    });
    expect(await w.call(readFile, { path: "empty" })).toMatchObject({ content: "", total_lines: 0, truncated: false });
  });

  test("the pages of a large file add up to it", async () => {
    const text = Array.from({ length: 5000 }, (_, i) => `${i} ${"é".repeat(i % 120)}\n`).join("");
    const w = toolWorld({ files: { a: text } });
    let joined = "";
    for (let offset = 1; offset; ) {
      const page = await w.call(readFile, { path: "a", offset });
      joined += page.content;
      offset = Number(/^Go on with offset=(\d+)\.$/.exec(page.hint)?.[1]);
    }
    expect(joined).toBe(text);
  });

  test("cuts a long line without showing half a key", async () => {
    const key = "sk-0123456789abcdefghijklmnopqrstuvwxyz";
    const w = toolWorld({ files: { a: key.repeat(5000) }, secrets: [key] });
    const page = await w.call(readFile, { path: "a" });
    expect(page.truncated).toBe(true);
    expect(page.content).not.toContain("sk-");
  });

  test("says what is not a text file", async () => {
    const w = toolWorld({ files: { "a.png": Buffer.from([137, 0, 1]) } });
    w.sh("mkfifo pipe");
    expect(await w.call(readFile, { path: "a.png" })).toMatchObject({ content: "", is_binary: true, is_image: true });
    await expect(w.call(readFile, { path: "pipe" })).rejects.toThrow("not a regular file");
    await expect(w.call(writeFile, { path: "pipe", content: "" })).rejects.toThrow("not a regular file");
    await expect(w.call(searchFiles, { path: "pipe", pattern: "x" })).rejects.toThrow("not a regular file");
    await expect(w.call(readFile, { path: "." })).rejects.toThrow("is a folder");
    await expect(w.call(readFile, { path: "nope" })).rejects.toThrow("There is no file");
  });
});

test("the policy holds through links", async () => {
  const w = toolWorld({
    git: true,
    files: { "../home/.env": "needle", "b[1].md": "needle" },
    grants: { hidden: ["b[1].md"] },
  });
  w.sh("ln -s ../home door; ln -s ../outside dangling");
  for (const path of ["../home/.env", "door/.env", "door/missing", "door/../home/.env", "b[1].md"]) {
    await expect(w.call(readFile, { path })).rejects.toThrow("hides");
  }
  for (const path of ["dangling", "../new/a", "door/a", ".git/hooks/pre-commit"]) {
    await expect(w.call(writeFile, { path, content: "x" })).rejects.toThrow("sandbox");
  }
  expect((await w.call(searchFiles, { pattern: "needle", path: ".." })).total_count).toBe(0);
  expect((await w.call(searchFiles, { pattern: "**/*.md", target: "files" })).total_count).toBe(0);
});

describe("write_file", () => {
  test("keeps mode, links, CRLF and BOM", async () => {
    const w = toolWorld({ files: { run: "#!/bin/sh\n", dos: "\uFEFFa\r\n", one: "a longer text" } });
    w.sh("ln -s run link; ln one two");
    w.history.since = Date.now();
    for (const path of ["link", "dos", "one", "one"]) await w.call(writeFile, { path, content: "b\n" });
    expect(["run", "dos", "two"].map(w.read)).toEqual(["b\n", "\uFEFFb\r\n", "b\n"]);
    expect(w.sh("test -x run && readlink link; ls -A | wc -l")).toMatch(/^run\s+5/);
  });

  test("loses neither a secret nor bytes that it could not show", async () => {
    const w = toolWorld({ files: { latin: Buffer.from("café", "latin1") } });
    const { content } = await w.call(readFile, { path: "latin" });
    await expect(w.call(writeFile, { path: "latin", content })).rejects.toThrow("not UTF-8");
    await expect(w.call(patch, { path: "latin", old_string: "c", new_string: "k" })).rejects.toThrow("not UTF-8");
    await expect(w.call(writeFile, { path: "a", content: MASKED })).rejects.toThrow("secret");
  });

  test("refuses someone else's change until it is read, but not its own command's", async () => {
    const w = toolWorld({ files: { a: "1" } });
    const write = () => w.call(writeFile, { path: "a", content: "mine" });
    await sleep(20);
    w.write("a", "theirs");
    await expect(write()).rejects.toThrow("Someone else");
    await w.call(readFile, { path: "a" });
    await write();
    w.write("a", "theirs again");
    await expect(write()).rejects.toThrow("Someone else");
    w.history.commands.push({ from: Date.now(), to: Infinity });
    w.sh("echo formatted > a");
    await write();
    await w.call(writeFile, { path: "a", content: "sibling" }, sibling("other"));
    w.sh("echo >> a");
    await expect(write()).rejects.toThrow("Someone else");
  });

  async function savedDuring(command, path) {
    const w = toolWorld({ files: { "README.md": "", [path]: "one\n" } });
    await w.call(readFile, { path });
    w.history.commands.push({ from: Date.now(), to: Infinity, arguments: `{"command":"${command}"}` });
    w.write(path, "one\nthe user's\n");
    return { w, write: () => w.call(writeFile, { path, content: "mine" }) };
  }

  test.each([
    ["npm test", "notes.md"],
    ["pytest tests/test_app.py", "src/app.py"],
    ["vitest test/index.ts", "src/index.ts"],
    ["cat package.json", "package.js"],
    ["cat README.md", "docs/README.md"],
    ["cat 'app/[id]/page.tsx'", "app/page.tsx"],
    ["ls", "bin/command"],
  ])("keeps what the user saved while `%s` ran, in %s", async (command, path) => {
    await expect((await savedDuring(command, path)).write()).rejects.toThrow("Someone else");
  });

  test.each([
    ["sed -i s/a/b/ notes.md", "notes.md"],
    ["cd src\\nblack app.py; ls", "src/app.py"],
    ["echo a>./src/app.py", "src/app.py"],
    ["echo a > caf\\u00e9.txt", "café.txt"],
    ['touch \\"my notes (1).md\\"', "my notes (1).md"],
  ])("takes `%s` for the author of %s", async (command, path) => {
    expect(await (await savedDuring(command, path)).write()).toMatchObject({ bytes_written: 4 });
  });

  test("a later command that names the file does not hide the user's save", async () => {
    const { w, write } = await savedDuring("npm test", "notes.md");
    await sleep(25);
    w.history.commands.at(-1).to = Date.now();
    await sleep(25);
    w.history.commands.push({ from: Date.now(), to: Infinity, arguments: '{"command":"sed -i s/one/two/ notes.md"}' });
    w.write("notes.md", "two\nthe user's\n");
    await expect(write()).rejects.toThrow("Someone else");
  });

  test("a patch does not delete what the user saved", async () => {
    const { w } = await savedDuring("npm test", "notes.md");
    const deletion = "*** Begin Patch\n*** Delete File: notes.md\n*** End Patch";
    await expect(w.call(patch, { mode: "patch", patch: deletion })).rejects.toThrow("Someone else");
  });

  test("patches do not count as reading what the user saved", async () => {
    const { w, write } = await savedDuring("npm test", "notes.md");
    await w.call(patch, { path: "notes.md", old_string: "one", new_string: "two" });
    await w.call(patch, { path: "notes.md", old_string: "two", new_string: "three" });
    await expect(write()).rejects.toThrow("Someone else");
    await w.call(readFile, { path: "notes.md" });
    expect(await write()).toMatchObject({ bytes_written: 4 });
  });

  test("of siblings that write at once, one wins and the rest are told", async () => {
    const w = toolWorld();
    const writes = ["a", "b", "c", "d"].map((id) => w.call(writeFile, { path: "new/f", content: id }, sibling(id)));
    const won = (await Promise.allSettled(writes)).map(({ status }) => status === "fulfilled");
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(w.read("new/f")).toBe("abcd"[won.indexOf(true)]);
    expect(w.sh("ls -A . new")).not.toContain(".tmp");
  });
});

describe("patch", () => {
  test("replaces once, and explains a miss", async () => {
    const w = toolWorld({ files: { a: "if (x) {\r\n\treturn 1;\r\n}\r\nx\r\n" } });
    const replace = (old_string, new_string) => w.call(patch, { path: "a", old_string, new_string });
    await expect(replace("x", "y")).rejects.toThrow("lines 1 and 4");
    await expect(replace("  return 1;", "")).rejects.toThrow("line 2:\n\treturn 1;");
    expect((await replace("1;\n}", "$&;\n};")).diff).toContain("+\treturn $&;");
    expect(w.read("a")).toBe("if (x) {\r\n\treturn $&;\r\n};\r\nx\r\n");
  });

  const files = { a: "def f():\n  x\ndef g():\n  x", old: "#!/bin/sh\n", gone: "1" };
  const edits = [
    ...["*** Update File: a", "@@ def g():", "-  x", "+  y", "*** Add File: d/new", "+n"],
    ...["*** Update File: old", "*** Move to: moved", "*** Delete File: gone"],
  ];
  const state = (w) => w.sh("find . -type f | sort | xargs tail; test -x moved");

  test("applies all of a V4A patch, or none", async () => {
    const w = toolWorld({ files });
    await expect(w.call(patch, v4a(...edits, "*** Update File: a", "-missing"))).rejects.toThrow("does not fit");
    await expect(w.call(patch, v4a("*** Update File: a", "-  x"))).rejects.toThrow("lines 2 and 4");
    expect(w.sh("ls -A")).toBe("a\ngone\nold\n");
    const result = await w.call(patch, v4a(...edits));
    expect(result).toMatchObject({ files_created: ["d/new", "moved"], files_deleted: ["old", "gone"] });
    expect(["a", "d/new", "moved"].map(w.read)).toEqual(["def f():\n  x\ndef g():\n  y", "n\n", files.old]);
  });

  test("deleting a link spares its target", async () => {
    const w = toolWorld({ files });
    w.sh("ln -s a link");
    w.history.since = Date.now();
    await w.call(patch, v4a("*** Delete File: link"));
    expect([w.exists("link"), w.exists("a")]).toEqual([false, true]);
  });

  test("a crash at any rename gives the same files and result", async () => {
    const clean = toolWorld({ files });
    const expected = await clean.call(patch, v4a(...edits), { callKey: "k" });
    expect(await clean.call(patch, v4a(...edits), { callKey: "k" })).toEqual(expected);
    for (let crashAt = 1; crashAt <= 8; crashAt++) {
      const w = toolWorld({ files });
      const { renameSync } = fs;
      let renames = 0;
      const crashed = new Promise((resolve) => {
        vi.spyOn(fs, "renameSync").mockImplementation((...args) => {
          renameSync(...args);
          if (++renames < crashAt) return;
          // A dead process cleans nothing up.
          vi.spyOn(fs.promises, "rm").mockImplementation(() => new Promise(resolve));
          syncBuiltinESMExports();
          throw new Error("crash");
        });
      });
      syncBuiltinESMExports();
      void w.call(patch, v4a(...edits), { callKey: "k" });
      await crashed;
      vi.restoreAllMocks();
      syncBuiltinESMExports();
      expect(await w.call(patch, v4a(...edits), { callKey: "k" })).toEqual(expected);
      expect(state(w)).toBe(state(clean));
    }
  });

  test("both modes make the edit that was meant, with either line ending", () => {
    const lines = fc.array(fc.string(), { maxLength: 6 });
    const property = fc.property(lines, lines, lines, fc.constantFrom("\n", "\r\n"), (head, added, tail, eol) => {
      const text = (middle) => [...head, ...middle, ...tail].map((line) => line + eol).join("");
      const rows = added.map((line) => `+${line}`);
      const [{ hunks }] = parsePatch(v4a("*** Update File: a", "@@", "-→", ...rows).patch);
      expect(applyHunks("a", text(["→"]), hunks)).toBe(text(added));
      const replacement = added.map((line) => `${line}\n`).join("");
      expect(replaceText("a", text(["→"]), "→\n", replacement, false)).toBe(text(added));
    });
    fc.assert(property, { seed: 1 });
  });
});

test("search_files finds content and names, and skips what is ignored", async () => {
  const files = { "src/a.py": "x\n-hit\r\ny\n", "src/b.js": "hit\nhit\n", "out.py": "hit", "node_modules/m.py": "hit" };
  const w = toolWorld({ files: { ...files, ".gitignore": "out.py\n" } });
  const search = (query) => w.call(searchFiles, query);
  const match = { path: "src/a.py", line: 2, content: "-hit", context: "1: x\n2: -hit\n3: y" };
  expect((await search({ pattern: "-hit$", context: 1 })).matches).toEqual([match]);
  expect(await search({ pattern: "hit", limit: 1, offset: 1 })).toMatchObject({ total_count: 3, truncated: true });
  expect((await search({ pattern: "hit", output_mode: "count" })).counts).toEqual({ "src/a.py": 1, "src/b.js": 2 });
  expect((await search({ pattern: "hit", output_mode: "files_only", file_glob: "*.{js,ts}" })).files).toEqual([
    "src/b.js",
  ]);
  expect((await search({ pattern: "hit", path: "src/b.js" })).total_count).toBe(2);
  expect((await search({ pattern: "hit", file_glob: "*.none" })).total_count).toBe(0);
  for (const pattern of ["*.py", "**/*.py", "src/*.py", "a.py"]) {
    expect(await search({ pattern, target: "files" })).toMatchObject({ files: ["src/a.py"], matches: ["src/a.py"] });
  }
  expect((await search({ pattern: "*", target: "files" })).files).toEqual([".gitignore", "src/a.py", "src/b.js"]);
  await expect(search({ pattern: "(" })).rejects.toThrow("Correct the pattern");
});

test("a search is not thrown by a minified, binary or oddly named file", async () => {
  const files = {
    "b.min.js": "hit;".repeat(300_000),
    a: `hit\n${"x\n".repeat(100_000)}\0`,
    "c\n1:d": "no\r\nhit: 2-3\r\n",
    e: "hit\0",
  };
  const { call } = toolWorld({ files });
  const { matches, truncated } = await call(searchFiles, { pattern: "hit", context: 1 });
  expect(matches.map(({ path, line }) => [path, line])).toEqual([
    ["a", 1],
    ["b.min.js", 1],
    ["c\n1:d", 2],
  ]);
  expect([matches[1].content.length, matches[2].context, truncated]).toEqual([501, "1: no\n2: hit: 2-3", false]);
  expect((await call(searchFiles, { pattern: "hit", path: "e" })).total_count).toBe(1);
});
