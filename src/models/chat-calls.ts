import { isRecord, parseJson } from "../core/json.ts";
import type { Json } from "../core/message.ts";
import type { RawCall } from "./wire.ts";

export interface CallFragment {
  readonly index?: number | null;
  readonly id?: string | null;
  readonly function?: { readonly name?: string | null; readonly arguments?: Json } | null;
  /** Gemini's thought signature. */
  readonly extra_content?: Json;
}

export interface StreamedCall extends RawCall {
  readonly index: number | undefined;
  extra?: Json;
  /** The name came again after some arguments: either a habit of the server, or the start of another call. */
  namedAgain?: boolean;
}

/** Adds a fragment to the call that it belongs to. Neither its index nor its id can be trusted alone. */
export function addFragment(calls: StreamedCall[], fragment: CallFragment): void {
  const index = fragment.index ?? undefined;
  const id = String(fragment.id ?? "");
  const name = String(fragment.function?.name ?? "");
  const given = fragment.function?.arguments ?? "";
  const piece = typeof given === "string" ? given : JSON.stringify(given);

  const atIndex = (call: StreamedCall) => index === undefined || call.index === index;
  let call = (id && calls.findLast((call) => call.id === id && atIndex(call))) || calls.findLast(atIndex);
  // Some servers number the fragments rather than the calls.
  if (!call && !id && !name && !isWhole(calls.at(-1)?.arguments ?? "{}")) call = calls.at(-1);
  if (!call && !id && !name && !piece) return;

  if (call && name && call.arguments) call.namedAgain = true;
  if (!call || startsAnother(call, id, name, piece)) {
    call = { index, id, name: name || (call?.name ?? ""), arguments: "" };
    calls.push(call);
  } else if (name !== call.name) {
    call.name += name;
  }
  call.id ||= id;
  // Others open with a placeholder.
  call.arguments = call.arguments === "{}" && piece.startsWith("{") ? piece : call.arguments + piece;
  if (fragment.extra_content) call.extra = fragment.extra_content;
}

const isWhole = (text: string) => text.trimEnd().endsWith("}") && isRecord(parseJson(text));

function startsAnother(call: StreamedCall, id: string, name: string, piece: string): boolean {
  if (name && call.name) {
    if (id && call.id && id !== call.id) return true;
    const restOfName = !id && call.id && !call.arguments;
    if (name !== call.name && !restOfName) return true;
  }
  return call.namedAgain === true && piece.trimStart().startsWith("{") && isWhole(call.arguments);
}
