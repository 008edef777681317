import type { ContentBlock, InitializeResponse, NewSessionResponse } from "@agentclientprotocol/sdk";
import { imagesIn, readImages } from "../../core/images.ts";
import type { TaskContext } from "../../core/worker.ts";
import { type Turn, withRecap } from "../turn.ts";
import { type Agent, Silence } from "./agent.ts";

const VERSION = 1;

/** Resolves with whether the agent remembers the task's session. */
export async function openSession(agent: Agent, task: TaskContext): Promise<boolean> {
  const peer = agent.connection.agent;
  const clientCapabilities = { fs: { readTextFile: true, writeTextFile: true } };
  const hello = await agent.answerTo<InitializeResponse>(
    peer.request("initialize", {
      protocolVersion: VERSION,
      clientCapabilities,
      clientInfo: { name: "depute", version: "1" },
    }),
  );
  if (hello.protocolVersion !== VERSION) throw new Error(`it speaks ACP ${hello.protocolVersion}, not ${VERSION}`);
  agent.capabilities = hello.agentCapabilities ?? {};
  const place = { cwd: task.workspace.cwd, mcpServers: [] };
  const { acpSession: sessionId } = task.state.notes;
  const { loadSession, sessionCapabilities } = agent.capabilities;
  if (typeof sessionId === "string" && (loadSession || sessionCapabilities?.resume)) {
    try {
      await agent.answerTo(peer.request(loadSession ? "session/load" : "session/resume", { ...place, sessionId }));
      agent.sessionId = sessionId;
      return true;
    } catch (error) {
      if (!agent.isAlive || error instanceof Silence) throw error;
    }
  }
  agent.sessionId = (await agent.answerTo<NewSessionResponse>(peer.request("session/new", place))).sessionId;
  await task.record({ type: "worker.noted", notes: { acpSession: agent.sessionId, acpUsd: 0 } });
  return false;
}

/** An agent that does not remember the session is given the brief with its images, and what has happened since. */
export async function promptFor(
  agent: Agent,
  task: TaskContext,
  turn: Turn,
  remembers: boolean,
): Promise<ContentBlock[]> {
  const { state } = task;
  const parts = [remembers ? turn.text : withRecap(state, turn)];
  if (state.round.replies.length > 0)
    parts.push("You were interrupted. Look at what is already done before you repeat it.");
  const urls = remembers ? turn.images : imagesIn(state.conversation.messages);
  agent.images = await readImages(task.records, urls);
  const images = urls.map((uri): ContentBlock => {
    const [header, mimeType] = /^data:([^;,]+);base64,/.exec(uri) ?? [];
    if (!header || !mimeType) return { type: "resource_link", name: "image", uri };
    if (!agent.capabilities.promptCapabilities?.image) throw new Error("it does not take images");
    return { type: "image", mimeType, data: uri.slice(header.length) };
  });
  return [{ type: "text", text: parts.join("\n\n") }, ...images];
}
