import type { CallToolResult } from "@modelcontextprotocol/client";

type Block = CallToolResult["content"][number];

const leftOut = (what: string, base64: string) => `[${what}, ${Buffer.byteLength(base64, "base64")} bytes, not shown]`;

function textOf(block: Block): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[link: ${block.name}, ${block.uri}]`;
  if (block.type !== "resource") return leftOut(block.mimeType, block.data);
  const { resource } = block;
  return "text" in resource ? `[${resource.uri}]\n${resource.text}` : leftOut(resource.uri, resource.blob);
}

/** What the model is told. Most servers repeat their structured content as text, so it is added only where it is new. */
export function resultOf({ content, structuredContent, isError }: CallToolResult) {
  const text = content.map(textOf).join("\n");
  if (isError) return { error: text || JSON.stringify(structuredContent) || "The tool failed and gave no reason." };
  if (structuredContent === undefined || repeats(text, structuredContent)) return { result: text };
  return text ? { result: text, structuredContent } : { result: structuredContent };
}

function repeats(text: string, structured: unknown): boolean {
  const values = Object.values(structured ?? {});
  if (values.length === 1 && values[0] === text) return true;
  return text === JSON.stringify(structured) || text === JSON.stringify(structured, null, 2);
}
