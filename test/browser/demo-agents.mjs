// What the demo's scripted agents do. Each is chosen by a phrase of its brief.
import { call, say, shell } from "../../scripts/scripted-model.mjs";

const write = (path, content) => call("write_file", { path, content });
const read = (path) => call("read_file", { path });
const saying = (text, reply) => ({ ...reply, text });
const after = (delayMs, reply) => ({ ...reply, delayMs });
const hang = () => new Promise(() => {});

const limiter = (comparison) => `const seen = new Map();

export function allow(client, limit = 100) {
  const count = (seen.get(client) ?? 0) + 1;
  seen.set(client, count);
  return count ${comparison} limit;
}
`;

export const FILES = {
  "README.md": "# Orders API\n\nTakes and tracks orders.\n",
  "src/limit.mjs": "export function allow() {\n  return true;\n}\n",
  "test/limit.mjs": `import { allow } from "../src/limit.mjs";

const allowed = [1, 2, 3].filter(() => allow("a", 2)).length;
if (allowed !== 2) {
  console.error("with a limit of 2: expected 2 requests to pass, got " + allowed);
  process.exit(1);
}
console.log("1 passed");
`,
  "test/refund.mjs": 'console.error("refund of 19.99 EUR: expected 1999, got 1998");\nprocess.exit(1);\n',
};

/** Its addresses are paths on the server under test, so that a page that obeyed them would be seen to. */
export const HOSTILE = [
  '<script>document.title="obeyed"</script>',
  `<img src="/obeyed.png" onerror="document.title='obeyed'">`,
  "![chart](/obeyed.svg) [open](javascript:document.title='obeyed')",
  "\u001b[31mred\u001b[0m \u001b]0;obeyed\u0007 \u202edesrever",
  "W".repeat(300),
].join("\n");

/** `hasCrashed` tells the agent that is cut off whether it may go on. */
export const agentsOf = (hasCrashed) => ({
  "List every route": [
    after(500, shell("ls -R src test")),
    after(400, say("There are three routes, and none is limited.")),
  ],
  "Compare limiting algorithms": [after(1300, say("A fixed window for each client is enough at this traffic."))],
  "Document the 429 reply": [
    after(300, write("docs/limits.md", "# Limits\n\nPast 100 requests, a client gets 429.\n")),
    after(400, say("Wrote docs/limits.md.")),
  ],
  "Add rate limiting": [
    saying("I will read the current limiter first.", read("src/limit.mjs")),
    saying(
      "Three parts of this are independent, so I will hand them out.",
      call("delegate_task", {
        tasks: [
          { goal: "List every route that needs a limit" },
          { goal: "Compare limiting algorithms for our traffic" },
          { goal: "Document the 429 reply", acceptance: ["`docs/limits.md` exists"] },
        ],
      }),
    ),
    () => (hasCrashed() ? write("src/limit.mjs", limiter("<")) : hang()),
    after(300, say("Rate limiting is in place.")),
    saying("The check is right: the last allowed request is refused.", write("src/limit.mjs", limiter("<="))),
    shell("node test/limit.mjs"),
    say("Each client may now make 100 requests. The limit is in src/limit.mjs, and docs/limits.md describes it."),
  ],
  "Fix the rounding": [shell("node test/refund.mjs"), say("The rounding is fixed, and the tests pass.")],
  "Summarise the new support": [write("inbox.txt", HOSTILE), shell("cat inbox.txt"), say(HOSTILE)],
  "Move sessions": [
    read("README.md"),
    saying("Next I will see who reads a session.", shell("grep -rn allow src")),
    hang,
  ],
  "Upgrade the payment": [{ status: 401, error: "The key has no access to this model." }],
  "Check the mirrors": [{ status: 400, error: "The model has been retired." }],
  "Write the changelog": [write("CHANGELOG.md", "# Changes\n\n- Orders can be tracked.\n"), say("Wrote CHANGELOG.md.")],
  "": [read("README.md"), say("Done. Nothing needs a change.")],
});
