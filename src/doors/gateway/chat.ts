import type { Task } from "../../core/task.ts";
import type { TaskHandle } from "../../library/api.ts";
import { asGatewayError, GatewayError } from "./errors.ts";
import { admit, type Call, type Gateway, submissionOf } from "./gateway.ts";
import type { Submission } from "./intake.ts";
import { chatRequest, parseRequest, turnOf } from "./requests.ts";
import { answerOf, extrasOf, failureOf, seconds } from "./views.ts";
import { eventStream, frame } from "./waits.ts";

export async function chatCompletion(gateway: Gateway, c: Call): Promise<Response> {
  const body = await c.req.text();
  const request = parseRequest(chatRequest, body);
  const submission = submissionOf(c, body, turnOf(request.messages, request));
  const { handle, task: started } = await admit(gateway, c, submission);
  const head = {
    id: `chatcmpl-${handle.id}`,
    created: seconds(started.created_at),
    model: request.model || gateway.model,
  };

  if (!request.stream) {
    const task = await success(gateway, c, handle, submission);
    if (task.report) c.header("x-depute-confidence", task.report.confidence);
    const message = { role: "assistant", content: answerOf(task), refusal: null };
    const choices = [{ index: 0, message, logprobs: null, finish_reason: finishOf(task) }];
    return c.json({ ...head, object: "chat.completion", choices, usage: usageOf(task), depute: extrasOf(task) });
  }

  const chunk = (fields: object) => frame({ ...head, object: "chat.completion.chunk", ...fields });
  const choice = (delta: object, finish_reason: string | null = null) => ({
    choices: [{ index: 0, delta, logprobs: null, finish_reason }],
  });
  return eventStream(c, async (write) => {
    await write(chunk(choice({ role: "assistant", content: "" })));
    try {
      // A chunk cannot be taken back, and no text is known to be the answer until the task has ended.
      const task = await success(gateway, c, handle, submission);
      const frames = [
        chunk(choice({ content: answerOf(task) })),
        chunk({ ...choice({}, finishOf(task)), depute: extrasOf(task) }),
        request.stream_options?.include_usage ? chunk({ choices: [], usage: usageOf(task) }) : "",
      ];
      await write(`${frames.join("")}data: [DONE]\n\n`);
    } catch (error) {
      await write(frame(asGatewayError(gateway.door, error).body));
    }
  });
}

/** The task once it has ended with an answer. Every other ending rejects. */
async function success({ door, intake, waits }: Gateway, c: Call, handle: TaskHandle, submission: Submission) {
  const task = await waits.during(c, (signal) =>
    handle.result({ signal }).catch((error: unknown) => {
      if (!signal.aborted) throw error;
      if (!door.closing.aborted && submission.key === undefined) intake.abandon(submission, handle.id);
      const message = `The server is closing. The work is kept: fetch /v1/runs/${handle.id} once it is back.`;
      const retry = submission.key !== undefined;
      throw new GatewayError(503, "closed", message, { retry, depute: { task_id: handle.id } });
    }),
  );
  const failure = failureOf(task);
  if (failure) throw failure;
  return task;
}

const finishOf = ({ truncated }: Task) => (truncated ? "length" : "stop");

const usageOf = ({ cost }: Task) => ({
  prompt_tokens: cost.promptTokens,
  completion_tokens: cost.completionTokens,
  total_tokens: cost.totalTokens,
});
