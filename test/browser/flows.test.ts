import { expect, test } from "vitest";
import { serveCli } from "../support/server.ts";
import { call, createWorld, hang, say, shell, until } from "../support/world.ts";
import { createDashboard, newPage, useChromium } from "./support.ts";

useChromium();

const write = (path, content) => call("write_file", { path, content });
const rowOf = (page, title) => page.getByRole("region", { name: "All tasks" }).getByRole("row", { name: title });
const stepsOf = (page) => page.getByLabel("Steps", { exact: true });

async function submit(server, brief) {
  return (await (await server.post("/api/tasks", brief)).json()).task.task_id;
}

/** A reply that waits until the test lets it go. */
function held(reply) {
  let release = () => {};
  const released = new Promise((resolve) => (release = resolve));
  return { release, reply: () => released.then(() => reply) };
}

test("a key signs in, is kept nowhere, and signing out lasts", async () => {
  const server = await serveCli(await createWorld());
  const { page, visit, sees, button } = await newPage(server);
  await visit("");
  await page.getByLabel("API key").fill("a-mistyped-key");
  await button("Sign in").click();
  await sees("That key is wrong");
  await page.getByLabel("API key").fill(server.key);
  await page.keyboard.press("Enter");
  await sees("No tasks yet");
  await page.reload();
  await sees("No tasks yet");
  const kept = JSON.stringify([page.url(), await page.context().storageState(), server.output]);
  expect(kept).not.toContain(server.key);
  await button("Sign out").click();
  await page.reload();
  await button("Sign in").waitFor();
});

test("the link from depute ui signs in once, and leaves the address bar", async () => {
  const world = await createWorld();
  const server = await serveCli(world);
  const BROWSER = world.write("browser", '#!/bin/sh\necho "$1" > opened\n');
  const { stdout } = await world.cli(["ui"], { env: { API_SERVER_KEY: server.key, BROWSER } });
  const link = stdout.trim().split("\n").at(-1);
  const first = await newPage(server);
  await first.page.goto(world.read("opened").trim());
  await first.sees("No tasks yet");
  expect(first.page.url()).toBe(`${server.url}/#/`);
  const second = await newPage(server);
  await second.page.goto(link);
  await second.sees("That link was used already");
  expect(server.output.stderr).not.toContain(link.split("=")[1]);
});

test("the list follows another process's task, and catches up after a lost connection", async () => {
  const answer = held(say("done"));
  const { world, server, depute, page, sees } = await createDashboard({
    agents: { Slow: [answer.reply], "": [say("done")] },
  });
  await depute.submit({ goal: "Slow work" });
  await sees("running", rowOf(page, "Slow work"));
  answer.release();
  await sees("completed", rowOf(page, "Slow work"));

  await server.crash();
  await sees("Connection lost");
  await (await depute.submit({ goal: "Missed work" })).result();
  await serveCli(world, { port: server.port });
  await page.getByText("Connection lost").waitFor({ state: "hidden" });
  await sees("completed", rowOf(page, "Missed work"));
});

test("a brief shows how it will be checked, runs, and is merged", async () => {
  const { world, page, sees, button } = await createDashboard({
    agents: { "": [write("notes.md", "a new line\n"), say("I wrote the notes.")] },
  });
  await page.getByRole("link", { name: "New brief" }).click();
  await page.getByLabel("Goal").fill("Write the notes");
  await page.getByLabel("Acceptance").fill("`notes.md` exists\nThe notes read well");
  await sees("1 of 2 without a model");
  await page.getByLabel("Acceptance").fill("`notes.md` exists");
  await page.getByLabel("worktree").check();
  await button("Start task").click();
  await sees("1 of 1 met");
  await sees("+a new line");
  expect(world.exists("notes.md")).toBe(false);
  await button("Merge").click();
  await sees(/^Merged /);
  expect(world.read("notes.md")).toBe("a new line\n");
});

test("a steer reaches the running agent, and a response starts the next task", async () => {
  const first = held(shell("true"));
  const { world, server, page, visit, sees, button } = await createDashboard({
    agents: { "": [first.reply, say("The first answer."), say("The second answer.")] },
  });
  const id = await submit(server, { goal: "Tidy up" });
  await visit(`#/tasks/${id}`);
  await until("the first request", () => world.turns.length > 0);
  await page.getByLabel("Message").fill("Leave the tests alone");
  await button("Steer").click();
  await expect.poll(() => page.getByLabel("Message").inputValue()).toBe("");
  first.release();
  await sees("The first answer.", stepsOf(page));
  await sees("Leave the tests alone", stepsOf(page));
  expect(JSON.stringify(world.turns[1].body)).toContain("Leave the tests alone");

  await page.getByLabel("Message").fill("Now the docs");
  await button("Respond").click();
  await sees("The second answer.", stepsOf(page));
  expect(page.url()).not.toContain(id);
  expect(world.turns.at(-1).told).toContain("Now the docs");
});

test("a task is stopped, then resumed", async () => {
  let reply = hang;
  const { world, server, depute, page, visit, sees, button } = await createDashboard({
    agents: { "": [() => reply()] },
  });
  const id = await submit(server, { goal: "Think hard" });
  const status = async () => (await (await depute.task(id)).status()).status;
  await visit(`#/tasks/${id}`);
  await until("the first request", () => world.turns.length > 0);
  await button("Stop").click();
  await button("Resume").waitFor();
  expect(await status()).toBe("interrupted");
  reply = () => say("Thought it through.");
  await button("Resume").click();
  await sees("Thought it through.", stepsOf(page));
  await expect.poll(status).toBe("completed");
  await page.getByRole("img", { name: /resume at/ }).waitFor();
});
