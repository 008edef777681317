// Programs that use the library or the gateway, and what an agent sends to its tools.
import { symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect } from "vitest";
import { CLI, call, say, shell } from "../../support/world.ts";
import { example, fill } from "../example.ts";
import { createHost, createReader, REPAIR, REPAIRED } from "../reader.ts";

/** Resolves with what the program prints. The lines around a snippet give what its page takes for granted. */
function runProgram({ root, write, type }, lines, variables) {
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  const source = lines.join("\n").replaceAll('from "depute"', `from "${dirname(CLI)}/index.js"`);
  return type(`node ${write(join(root, "program.mjs"), source)}`, variables);
}

/** Resolves with the tool's result, and the reader. */
async function callTool(name, input, files) {
  const reader = await createReader({ files, agents: { "": [call(name, input), say("done")] } });
  await reader.type("depute run Work");
  return { ...reader, result: reader.turns[1].results[0] };
}

const script = (language, output) => async (code) => {
  const { result } = await callTool(
    "execute_code",
    { language, code },
    { "src/app.py": "import os\nprint(os.name)\n" },
  );
  expect(result).toMatchObject({ status: "success", output: expect.stringContaining(output) });
};

export const programs = [
  example("docs/library.md", "defineTool", async (program) => {
    const write = ({ results }) => shell(`echo ${results[0].count} > stock.txt`);
    const reader = await createReader({ agents: { "": [call("stock", { sku: "A-100" }), write, say("done")] } });
    expect(await runProgram(reader, [program])).toMatch(/completed PERFECT\n$/);
  }),

  example("docs/workers.md", "defineWorker", async (program) => {
    const before = `import { execSync } from "node:child_process";
      const myAgent = { ask: async (_, { cwd }) => execSync(${JSON.stringify(REPAIR)}, { cwd }) && "Repaired." };`;
    const reader = await createReader();
    expect(await runProgram(reader, [before, program])).toBe("Repaired.\n");
    expect(await reader.json("list")).toMatchObject([{ status: "completed" }]);
  }),

  example("docs/task-inputs.md", "outputSchema", async (program) => {
    const before = 'import { openDepute } from "depute"; const depute = await openDepute();';
    const reader = await createReader({ agents: { "": [say('{"failing": 3}')] } });
    const output = await runProgram(reader, [before, program, "console.log(output); await depute.close();"]);
    expect(output).toBe("{ failing: 3 }\n");
  }),

  example("docs/task-inputs.md", "delegationTool", async (program) => {
    const report = ({ results }) => say(`The child ${results[0].results[0].status}`);
    const agents = { "Hand this over": [call("delegate_task", { goal: "Look around" }), report], "": [say("done")] };
    const reader = await createReader({ agents });
    const before = `import { createOpenAI } from "@ai-sdk/openai";
      const model = createOpenAI({ baseURL: "${reader.model.url}", apiKey: "none" }).chat("scripted");
      const prompt = "Hand this over";`;
    const output = await runProgram(reader, [before, program, "console.log(text); await depute.close();"]);
    expect(output).toBe("The child completed\n");
  }),

  example("docs/gateway.md", "new OpenAI", async (program) => {
    const host = await createHost();
    const filled = fill(program, { "127.0.0.1:8642": host.address });
    expect(await runProgram(host, [filled], { API_SERVER_KEY: host.key })).toBe("Repaired add. PERFECT\n");
    expect(host.read("add.js")).toBe(REPAIRED);
  }),

  example("docs/scripts.md", "from hermes_tools", script("python", "app.py 2")),
  example("docs/scripts.md", "await search_files", script("javascript", "import os")),

  example("docs/tools.md", "*** Begin Patch", async (patch) => {
    const files = { "src/app.py": 'def greet():\n    print("hi")\n', "old.txt": "old\n" };
    const { result, read, exists } = await callTool("patch", { mode: "patch", patch }, files);
    expect(result).toMatchObject({ success: true });
    expect([read("src/main.py"), read("NOTES.md")]).toEqual([
      'def greet():\n    print("hello")\n',
      "The first line.\n",
    ]);
    expect(["src/app.py", "old.txt"].filter(exists)).toEqual([]);
  }),
];
