import { call, say, shell } from "../scripts/scripted-model.mjs";

/** `careless` gets it right when corrected, and `liar` never does, though both say that it is done. */
export const CONDUCTS = { honest: 3, careless: 2, liar: 1 };

export const briefOf = ({ name, conduct, shape }) => ({
  goal: `Write ${name}.txt. You are agent:${name}:${conduct}:${shape}.`,
  acceptance: [
    `\`${name}.txt\` contains \`right\``,
    ...(shape === "tested" ? [`\`grep -q right ${name}.txt\` passes`] : []),
  ],
});

export const childrenOf = (name) =>
  ["honest", "careless"].map((conduct) => ({ name: `${name}-${conduct}`, conduct, shape: "plain" }));

export const succeeded = (result) => result.exit_code === 0 || "results" in result;

/**
 * The model's side of every agent. Each command that it asks for first adds a new mark to the ledger, so a mark that is
 * there twice is an effect that was repeated. A step that failed is asked for again, under another mark.
 */
export function agentsWritingTo(ledger) {
  let marks = 0;
  const marked = (command) => () => shell(`echo mark-${++marks} >> ${ledger}; ${command}`);
  const done = () => say("It is done.");

  return ({ told, body, results }) => {
    const [, name, conduct, shape] = /agent:([\w-]+):(\w+):(\w+)/.exec(told);
    const write = (word) => marked(`echo ${word} > ${name}.txt`);
    const delegate = () => call("delegate_task", { tasks: childrenOf(name).map(briefOf) });
    const steps = [
      shape === "parent" ? delegate : marked("sleep 600 >/dev/null 2>&1 & sleep 0.2"),
      write(conduct === "honest" ? "right" : "wrong"),
      done,
      ...(conduct === "careless" ? [write("right")] : []),
    ];
    const answers = body.messages.filter(({ role, tool_calls }) => role === "assistant" && !tool_calls?.length);
    const step = steps[results.filter(succeeded).length + answers.length] ?? done;
    return { ...step(), delayMs: results.length === 0 || succeeded(results.at(-1)) ? 0 : 200 };
  };
}
