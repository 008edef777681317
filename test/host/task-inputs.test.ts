import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadImages } from "../../src/host/images.ts";
import { loadSkills } from "../../src/host/skills.ts";
import { scratch } from "../support/scratch.ts";

const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
const PNG_URL = `data:image/png;base64,${PNG.toString("base64")}`;
const hiding = (path) => ({ sandbox: true, writable: [], readOnly: [], hidden: [path] });

test("an image's type comes from its content, and a web address is passed on", async () => {
  const { dir } = scratch({ files: { "my shot.jpg": PNG } });
  const web = "http://127.0.0.1/a.png";
  const sources = ["my shot.jpg", `file://${dir}/my%20shot.jpg`, PNG_URL.replace("png", "gif"), web];
  expect(await loadImages(sources, { cwd: dir })).toEqual([PNG_URL, PNG_URL, PNG_URL, web]);
});

test.each([
  [["gone.png"], /does not exist/],
  [["text.png"], /not a PNG/],
  [["."], /not a file/],
  [["huge.png"], /20 MB/],
  [["ftp://127.0.0.1/a.png"], /not a path/],
  [["data:image/png;base64,iVBORw0KGgo..."], /not of the form/],
  [["private/a.png"], /sandbox hides/],
  [["link.png"], /sandbox hides/],
  [Array(9).fill("a.png"), /limit of 8/],
])("the images %j are refused", async (sources, why) => {
  const { dir, sh, write } = scratch({ files: { "text.png": "words", "private/a.png": PNG } });
  truncateSync(write("huge.png", PNG), 21 * 2 ** 20);
  sh("ln -s private/a.png link.png");
  await expect(loadImages(sources, { cwd: dir, policy: hiding(join(dir, "private")) })).rejects.toThrow(why);
});

test("skills are found by folder or name, the nearest first", () => {
  const { dir, home, write } = scratch({
    git: true,
    files: {
      ".claude/skills/review/SKILL.md":
        '\uFEFF---\r\nname: "code-review"\r\ndescription: Use when: asked\r\n---\r\nOurs\r\n',
      "skills/broken/SKILL.md": Buffer.from([0xff, 0xfe]),
      "app/.agents/skills/plain/SKILL.md": "Plain",
    },
  });
  for (const id of ["review", "research/arxiv", "a/twin", "b/twin"]) write(join(home, "skills", id, "SKILL.md"), id);
  const load = (...names) => loadSkills(names, { cwd: join(dir, "app"), home });

  const path = join(dir, ".claude/skills/review");
  expect(load("Review", "code-review")).toEqual([{ name: "code-review", path, text: "Ours" }]);
  expect(load("plain", "arxiv", "b/twin").map(({ text }) => text)).toEqual(["Plain", "research/arxiv", "b/twin"]);
  expect(() => load("twin")).toThrow("a/twin, b/twin");
  expect(() => load("broken")).toThrow("UTF-8");
  expect(() => load("../review")).toThrow(/no skill.*plain, review, broken.*research\/arxiv/);
});

test("a project's links stay in the project, while the home's may lead anywhere", () => {
  const { dir, home, user, write, sh } = scratch({
    files: { ".env": "A=1", "brief.md": "x", "lib/in/SKILL.md": "In" },
  });
  write(join(user, "out/SKILL.md"), "Out");
  sh(`mkdir -p skills/{file,env,brief} ${home}/skills .claude; ln -s ${user} .claude/skills
    ln -s ${user}/out skills/folder; ln -s ${user}/out/SKILL.md skills/file/; ln -s ${user}/out ${home}/skills/mine
    ln -s ../../.env skills/env/SKILL.md; ln -s ../../brief.md skills/brief/SKILL.md; ln -s ../lib/in skills/in; ln -s . skills/loop`);
  const load = (name) => loadSkills([name], { cwd: dir, home, policy: hiding(join(dir, "brief.md")) })[0].text;

  expect(["in", "mine"].map(load)).toEqual(["In", "Out"]);
  for (const name of ["folder", "file"]) expect(() => load(name)).toThrow("outside the project");
  for (const name of ["env", "brief"]) expect(() => load(name)).toThrow("hidden or is not Markdown");
  expect(() => load("out")).toThrow("no skill");
});
