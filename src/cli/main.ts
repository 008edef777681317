#!/usr/bin/env node
import { dispatch } from "./dispatch.ts";
import { guardStreams } from "./output.ts";

guardStreams();
// Setting the code, where exit() would cut a large answer short, lets the pipes drain.
void dispatch(process.argv.slice(2)).then((code) => {
  process.exitCode ||= code;
});
