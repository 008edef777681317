import type { Message } from "../core/message.ts";

const LONGEST_CYCLE = 3;
/** Enough for the longest cycle to be seen repeating as often as anyone asks. */
const STEPS_COMPARED = 18;

/** A step's calls and results, without their ids. */
type Step = string[];

/** How many times running the last step, or the last short cycle of steps, has been the same. 1 is no repetition. */
export function repetitions(messages: readonly Message[], stepsInRound: number): number {
  const steps = lastSteps(messages, Math.min(stepsInRound, STEPS_COMPARED));
  let most = 1;
  for (let cycle = 1; cycle <= LONGEST_CYCLE; cycle++) {
    let matched = 0;
    while (isSame(steps[matched], steps[matched + cycle])) matched++;
    most = Math.max(most, 1 + Math.floor(matched / cycle));
  }
  return most;
}

/** Newest first. */
function lastSteps(messages: readonly Message[], count: number): Step[] {
  const steps: Step[] = [];
  let step: Step = [];
  for (let index = messages.length - 1; index >= 0 && steps.length < count; index--) {
    const message = messages[index];
    if (message?.role === "tool") {
      if (isStillWaiting(message.name, message.text)) break;
      step.push(message.text);
    } else if (message?.role === "assistant") {
      for (const call of message.calls) step.push(call.name, call.arguments);
      steps.push(step);
      step = [];
    }
  }
  return steps;
}

/** Waiting again for a long build is patience, not a loop. */
const isStillWaiting = (tool: string, result: string): boolean =>
  tool === "process" && result.includes('"status":"timeout"');

const isSame = (a: Step | undefined, b: Step | undefined): boolean =>
  a !== undefined && a.length === b?.length && a.every((part, index) => part === b[index]);
