import type { TreeEvent } from "../library/api.ts";
import { transcribe } from "../library/events/transcript.ts";
import { shortId } from "./format.ts";
import { paint } from "./output.ts";

/** Only headings begin at the margin. */
const HEADING = /^(\S+) (.*)$/gm;

/** An event for stdout: in colour on a terminal, and with its task's id when several are shown. */
export const showEvent = (event: TreeEvent, withTaskId: boolean): string =>
  transcribe(event).replace(HEADING, (_, time: string, heading: string) => {
    const stamp = withTaskId ? `${time} [${shortId(event.taskId)}]` : time;
    return `${paint("dim", stamp, process.stdout)} ${paint("bold", heading, process.stdout)}`;
  });
