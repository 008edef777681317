import type { CheckName } from "../check.ts";

/** The text of a file in the workspace, if it is there and may be read. */
export type Read = (path: string) => Promise<string | undefined>;

export interface NamedCommand {
  readonly command: string;
  /** Where it came from, for the report. */
  readonly source: string;
}

/** What each check is called in `verify.checks`, package.json and Makefiles. A plain `format` rewrites, so it is not one. */
const TARGETS: Readonly<Record<CheckName, readonly string[]>> = {
  tests: ["test", "tests"],
  typecheck: ["typecheck", "type-check", "check-types", "check:types", "types", "tsc"],
  lint: ["lint"],
  build: ["build"],
  format: ["format:check", "format-check", "check-format", "check:format", "fmt-check", "fmt:check"],
};

const LOCKFILES = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun" };

async function fromPackage(name: CheckName, read: Read): Promise<NamedCommand | undefined> {
  const manifest = await read("package.json");
  if (manifest === undefined) return undefined;
  let scripts: Record<string, unknown>;
  try {
    scripts = JSON.parse(manifest).scripts ?? {};
  } catch {
    // npm says what is wrong with it better than we could.
    return { command: `npm run ${TARGETS[name][0]}`, source: "package.json" };
  }
  const script = TARGETS[name].find((target) => scripts[target] && !`${scripts[target]}`.includes("no test specified"));
  if (!script) return undefined;
  let manager = "npm";
  for (const [lockfile, owner] of Object.entries(LOCKFILES)) if ((await read(lockfile)) !== undefined) manager = owner;
  const command = script === "test" && manager !== "bun" ? `${manager} test` : `${manager} run ${script}`;
  return { command, source: "package.json" };
}

async function fromMakefile(name: CheckName, read: Read): Promise<NamedCommand | undefined> {
  const makefile = (await read("Makefile")) ?? (await read("makefile")) ?? "";
  const target = TARGETS[name].find((each) => new RegExp(`^${each} *:(?!=)`, "m").test(makefile));
  return target ? { command: `make ${target}`, source: "Makefile" } : undefined;
}

/** By check: a file, a command, and what the file must mention. Of the rows for one language, the first that fits counts. */
const CONVENTIONS: readonly (readonly (readonly [CheckName, string, string, RegExp?])[])[] = [
  [["typecheck", "tsconfig.json", "tsc --noEmit", /^(?![\s\S]*"references")/]],
  [
    ["tests", "pytest.ini", "pytest"],
    ["tests", "conftest.py", "pytest"],
    ["tests", "pyproject.toml", "pytest", /pytest/],
    ["tests", "setup.cfg", "pytest", /pytest/],
    ["tests", "tox.ini", "pytest", /pytest/],
    ["tests", "pyproject.toml", "pytest", /^\[(?:project|tool\.poetry)\]/m],
    ["typecheck", "mypy.ini", "mypy ."],
    ["typecheck", "pyproject.toml", "mypy .", /^\[tool\.mypy/m],
    ["typecheck", "pyproject.toml", "pyright", /^\[tool\.pyright/m],
    ["lint", "ruff.toml", "ruff check"],
    ["lint", "pyproject.toml", "ruff check", /^\[tool\.ruff/m],
    ["lint", ".flake8", "flake8"],
    ["format", "pyproject.toml", "black --check .", /^\[tool\.black/m],
    ["format", "pyproject.toml", "ruff format --check", /^\[tool\.ruff\.format/m],
  ],
  [
    ["tests", "Cargo.toml", "cargo test --workspace"],
    ["typecheck", "Cargo.toml", "cargo check --workspace"],
    ["lint", "Cargo.toml", "cargo clippy --workspace"],
    ["build", "Cargo.toml", "cargo build --workspace"],
    ["format", "Cargo.toml", "cargo fmt --all --check"],
  ],
  [
    ["tests", "go.mod", "go test ./..."],
    ["typecheck", "go.mod", "go build ./..."],
    ["lint", "go.mod", "go vet ./..."],
    ["build", "go.mod", "go build ./..."],
  ],
];

const VIRTUALENVS = [".venv", "venv", "env"];

/** Where installers put a project's programs. */
export const TOOL_FOLDERS = ["node_modules/.bin", ...VIRTUALENVS.map((folder) => `${folder}/bin`)];

/** The folder that holds a Python project's packages, if it has one. */
export async function virtualenvOf(read: Read): Promise<string | undefined> {
  for (const folder of VIRTUALENVS) if ((await read(`${folder}/pyvenv.cfg`)) !== undefined) return folder;
  return undefined;
}

async function byConvention(rows: (typeof CONVENTIONS)[number], name: CheckName, read: Read) {
  for (const [check, source, command, mention] of rows) {
    const text = check === name ? await read(source) : undefined;
    if (text === undefined || mention?.test(text) === false) continue;
    if (command !== "pytest") return { command, source };
    const virtualenv = await virtualenvOf(read);
    const python = virtualenv ? `${virtualenv}/bin/python` : "python3";
    return { command: `${python} -m pytest`, source };
  }
  return undefined;
}

/** The commands behind "Tests pass" and its kin. A project in two languages has two, and both must pass. */
export async function commandsNamed(
  name: CheckName,
  configured: Readonly<Record<string, string>>,
  read: Read,
): Promise<NamedCommand[]> {
  const command = [name, ...TARGETS[name]].map((key) => configured[key]).find(Boolean);
  if (command) return [{ command, source: "verify.checks" }];
  const [script, target] = await Promise.all([fromPackage(name, read), fromMakefile(name, read)]);
  if (target && !script) return [target];
  const [typescript, ...others] = await Promise.all(CONVENTIONS.map((rows) => byConvention(rows, name, read)));
  return [script ?? typescript, ...others].filter((found) => found !== undefined);
}
