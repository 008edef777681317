import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const TOKEN = "bridge-token-for-tests-5d1c";

const TOOLS = ["submit", "status", "result", "respond", "cancel", "list", "transcript"];

/**
 * A Hermes bridge without `hermes_wait`, reports or idempotency keys. Each of `runs` is one task's fate: how many
 * `seconds` it takes, the `exit` code of the `npm test` that it runs, and any field of its result. `drop` says
 * whether a call's connection is cut `before` or `after` the call takes effect.
 */
export async function startHermesBridge({
  runs = [],
  now = Date.now,
  tools = TOOLS,
  health = 200,
  drop,
  isStructured,
} = {}) {
  const tasks = [];
  const calls = [];

  function add(fields) {
    const task = { task_id: `t${tasks.length}`, parent_task_id: null, at: now(), ...fields };
    tasks.push({ ...task, run: runs[Math.min(tasks.length, runs.length - 1)], number: tasks.length + 1 });
    return { task_id: task.task_id, status: "pending" };
  }
  function view(id) {
    const { task_id, at, run, number, cancelled } = tasks.find((task) => task.task_id === id);
    const { seconds = 0, exit, ...fields } = run;
    if (cancelled) return { task_id, status: "cancelled", session_id: null, result: null, error: null, cost: null };
    if (now() < at + seconds * 1000) return { task_id, status: "running", session_id: null, error: null };
    const cost = { model: "m", promptTokens: 100 * number, completionTokens: 10 * number, estimatedUsd: number / 4 };
    return { task_id, status: "completed", session_id: "s1", result: "Done.", error: null, cost, ...fields };
  }
  const messagesOf = ({ task_id: id, prompt, run }) => [
    { role: "user", content: prompt },
    { role: "assistant", tool_calls: [{ id, function: { name: "terminal", arguments: '{"command":"npm test"}' } }] },
    { role: "tool", tool_call_id: id, content: JSON.stringify({ output: "ran", exit_code: run.exit }) },
    { role: "assistant", content: "Done." },
  ];
  const handlers = {
    submit: ({ prompt, caller }) =>
      prompt.length > 20_000 ? { error: "prompt too long (max 20000 chars)" } : add({ prompt, caller }),
    respond: ({ task_id, prompt }) =>
      view(task_id).session_id
        ? add({ prompt, caller: "followup", parent_task_id: task_id })
        : { error: "No session." },
    status: ({ task_id }) => ({ ...view(task_id), result: undefined, cost: undefined }),
    result: ({ task_id }) => view(task_id),
    cancel({ task_id }) {
      tasks.find((task) => task.task_id === task_id).cancelled = true;
      return { task_id, status: "cancelled" };
    },
    list: () => ({ tasks: tasks.map(({ task_id, parent_task_id, caller }) => ({ task_id, parent_task_id, caller })) }),
    transcript: ({ session_id: id }) => ({ jsonl: `${JSON.stringify({ id, messages: tasks.flatMap(messagesOf) })}\n` }),
  };

  function answer({ method, params }) {
    if (method === "initialize") {
      return { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "h", version: "1" } };
    }
    if (method === "tools/list") {
      return { tools: tools.map((name) => ({ name: `hermes_${name}`, inputSchema: { type: "object" } })) };
    }
    const tool = params.name.replace("hermes_", "");
    calls.push({ tool, at: now() });
    const cut = drop?.(tool);
    if (cut === "before") return undefined;
    const text = JSON.stringify(handlers[tool](params.arguments));
    if (isStructured) return { content: [], structuredContent: JSON.parse(text) };
    return cut ? undefined : { content: [{ type: "text", text }], structuredContent: { result: text } };
  }

  const server = createServer(async (request, response) => {
    if (request.url === "/healthz") return response.writeHead(health).end("ok");
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end();
    if (request.method === "DELETE") calls.push({ tool: "end of session", at: now() });
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = await json(request);
    if (message.id === undefined) return response.writeHead(202).end();
    const result = answer(message);
    if (!result) return response.destroy();
    response.writeHead(200, { "content-type": "text/event-stream", "mcp-session-id": "m1" });
    response.end(`event: message\ndata: ${JSON.stringify({ jsonrpc: "2.0", id: message.id, result })}\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  const env = { HERMES_MCP_URL: url, HERMES_MCP_TOKEN: TOKEN };
  return { url, env, tasks, close, callsOf: (tool) => calls.filter((call) => call.tool === tool) };
}
