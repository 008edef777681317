import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type * as Acp from "@agentclientprotocol/sdk";
import { DeputeError, messageOf } from "../../core/errors.ts";
import { type StoredImages, spliceImages } from "../../core/images.ts";
import type { Mask } from "../../core/secrets.ts";
import { plain } from "../../core/text.ts";
import type { Piped } from "../../host/piped.ts";
import type { Program } from "../program.ts";
import { fieldsOf } from "./calls.ts";
import type { TurnJournal } from "./journal.ts";
import { allows, choose } from "./permissions.ts";

export interface Limits {
  /** For each answer before the first prompt. */
  readonly startMs: number;
  /** The same, once it has printed something that is not the protocol. */
  readonly garbageMs: number;
  /** Between two messages of a turn. */
  readonly silenceMs: number;
  /** From a cancel to the kill. */
  readonly graceMs: number;
}

export interface AgentSettings {
  readonly program: Program;
  readonly mask: Mask;
  readonly limits: Limits;
}

export class Silence extends Error {}

const AUTH_REQUIRED = -32000;
const QUOTED_CHARS = 2000;

/** A running agent, and depute's side of the protocol. */
export class Agent {
  readonly connection: Acp.ClientConnection;
  capabilities: Acp.AgentCapabilities = {};
  sessionId = "";
  /** Absent between turns, and while a loaded session is replayed: nothing is journaled or granted then. */
  turn: TurnJournal | undefined;
  /** The data for the stand-ins in the prompt that is being sent. */
  images: StoredImages | undefined;
  readonly #child: Piped;
  readonly #settings: AgentSettings;
  #heardAt = 0;
  #garbage = "";

  constructor(sdk: typeof Acp, child: Piped, settings: AgentSettings) {
    this.#child = child;
    this.#settings = settings;
    const serve = async <Result>(use: (files: typeof import("./files.ts"), turn: TurnJournal) => Result) => {
      try {
        if (!this.turn || this.turn.task.signal.aborted) throw new Error("No turn is under way.");
        const { turn } = this;
        return await use(await import("./files.ts"), turn);
      } catch (error) {
        throw new sdk.RequestError(-32602, messageOf(error));
      }
    };
    const output = Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>;
    const stdin = Writable.toWeb(child.stdin).getWriter();
    const input = new WritableStream<Uint8Array>({
      write: async (line) => {
        for (const piece of spliceImages([Buffer.from(line)], this.images)) await stdin.write(piece);
      },
    });
    child.stdout.once("data", (chunk: Buffer) => {
      if (!/^\s*(\{\s*"?\w*$|\{.*"(jsonrpc|id)"|$)/.test(chunk.toString())) this.#garbage = chunk.toString();
    });
    this.connection = sdk
      .client({ name: "depute" })
      .onNotification("session/update", ({ params }) => {
        this.#heardAt = performance.now();
        if (params.sessionId === this.sessionId) this.turn?.update(params.update);
      })
      .onRequest("session/request_permission", ({ params }) => ({ outcome: this.#decide(params) }))
      .onRequest("fs/read_text_file", async ({ params }) => {
        const content = await serve((files, { task }) => files.readText(task, params));
        if (content === undefined) throw sdk.RequestError.resourceNotFound(params.path);
        return { content };
      })
      .onRequest("fs/write_text_file", async ({ params }) => {
        await serve((files, { task }) => files.writeText(task, params, settings.mask));
        return {};
      })
      .connect(sdk.ndJsonStream(input, output));
    const close = (cause?: unknown) => this.connection.close(cause);
    child.ended.then(() => close(), close);
  }

  get isAlive(): boolean {
    return !this.connection.signal.aborted;
  }

  /** Waits for an answer for as long as the agent shows signs of life. */
  async answerTo<Answer>(request: Promise<Answer>): Promise<Answer> {
    const { startMs, garbageMs, silenceMs } = this.#settings.limits;
    this.#heardAt = performance.now();
    let watch: NodeJS.Timeout | undefined;
    const silent = new Promise<never>((_, reject) => {
      watch = setInterval(() => {
        const limit = this.turn ? silenceMs : this.#garbage ? Math.min(garbageMs, startMs) : startMs;
        if (performance.now() - this.#heardAt > limit) reject(new Silence(`no answer for ${limit / 1000} s`));
      }, 250);
    });
    try {
      const answer = await Promise.race([request, silent]);
      this.#garbage = "";
      return answer;
    } finally {
      clearInterval(watch);
    }
  }

  async stop(): Promise<void> {
    this.connection.close();
    await this.#child.stop();
  }

  /** Ends the agent, and says what went wrong in its own words. */
  async failure(cause: unknown): Promise<DeputeError> {
    const { program, mask } = this.#settings;
    const exitCode = this.isAlive ? undefined : await Promise.race([this.#child.ended, sleep(1000)]);
    const [stderr, stdout] = [this.#child.stderr(), this.#garbage].map((text) =>
      plain(mask(text)).trim().slice(-QUOTED_CHARS),
    );
    await this.stop();
    const { code, data } = fieldsOf(cause);
    let problem = `failed: ${messageOf(cause)}${data ? ` ${JSON.stringify(data)}` : ""}.`;
    if (code === AUTH_REQUIRED && /auth|log.?in|key/i.test(problem)) {
      problem += ` Sign in with ${program.command} itself, or give it a key in workers.${program.name}.env.`;
    } else if (exitCode === 126 || exitCode === 127) {
      problem = `could not be run. Install ${program.command}, or correct workers.${program.name}.command.`;
    } else if (exitCode !== undefined) problem = `exited with code ${exitCode} before it answered.`;
    const lines = [
      `The ACP worker ${program.name} ${mask(problem).slice(0, QUOTED_CHARS)}`,
      stdout && `It printed this, which is not ACP. Check its arguments: ${stdout}`,
      stderr && `Its stderr: ${stderr}`,
    ];
    return new DeputeError("host_failed", lines.filter(Boolean).join("\n"), { cause });
  }

  #decide({ toolCall, options }: Acp.RequestPermissionRequest): Acp.RequestPermissionOutcome {
    const { turn } = this;
    this.#heardAt = performance.now();
    if (!turn || turn.task.signal.aborted) return { outcome: "cancelled" };
    const isAllowed = allows(turn.task.state.spec.tools, turn.asked(toolCall).kind ?? "other");
    if (!isAllowed) turn.refused(toolCall);
    const option = choose(options, isAllowed);
    return option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" };
  }
}
