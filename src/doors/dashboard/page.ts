import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { Hono } from "hono";
import { getMimeType } from "hono/utils/mime";
import { DeputeError, hasCode } from "../../core/errors.ts";
import { packagePath } from "../../host/package-root.ts";
import { refuse } from "../server/refusal.ts";

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "Content-Security-Policy": POLICY,
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
  Vary: "Accept-Encoding",
};

const UNBUILT = "This copy of depute was built without its dashboard.";

export function requirePage(): void {
  if (!existsSync(packagePath("dist", "web", "index.html")))
    throw new DeputeError("host_failed", `${UNBUILT} In ${packagePath()}, run: npm run build`);
}

/** By URL path. Read together, so that an upgrade under a running server cannot mix two builds. */
async function readBuild() {
  const gzip = promisify((await import("node:zlib")).gzip);
  const folder = packagePath("dist", "web");
  async function load(name: string) {
    const plain = await readFile(join(folder, name));
    return { type: getMimeType(name) ?? "application/octet-stream", plain, gzipped: await gzip(plain) };
  }
  const files = new Map([["/", await load("index.html")]]);
  for (const name of await readdir(join(folder, "assets"))) files.set(`/assets/${name}`, await load(`assets/${name}`));
  return files;
}

/** The page holds no data, so it needs no key. */
export function pageRoutes(): Hono {
  let build: ReturnType<typeof readBuild> | undefined;
  return new Hono().on("GET", ["/", "/assets/*"], async (c) => {
    build ??= readBuild();
    const files = await build.catch((error: unknown) => {
      build = undefined;
      if (!hasCode(error, "ENOENT")) throw error;
    });
    if (!files) return c.text(`${UNBUILT} Run: npm run build`, 404);
    const file = files.get(c.req.path);
    if (!file) return refuse(c, 404, "The dashboard has no such file. Reload the page.");
    const takesGzip = /\bgzip\b(?!;\s*q=0(?![.\d]*[1-9]))/.test(c.req.header("accept-encoding") ?? "");
    return c.body(takesGzip ? file.gzipped : file.plain, 200, {
      ...HEADERS,
      ...(takesGzip && { "Content-Encoding": "gzip" }),
      "Content-Type": file.type,
      // An asset's name holds a hash of its content.
      "Cache-Control": c.req.path === "/" ? "no-cache" : "public, max-age=31536000, immutable",
    });
  });
}
