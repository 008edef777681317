import { parse as parseToml } from "smol-toml";

export interface Dependency {
  readonly name: string;
  /** Needed only to build or to test. */
  readonly dev: boolean;
  /** It may be the project's own package, or one that another brought in. */
  readonly doubtful?: boolean;
}

interface Manifest {
  readonly ecosystem: string;
  readonly path: RegExp;
  /** Throws on a file that it cannot read. */
  read(text: string, path: string): Dependency[];
}

const entries = (table: unknown): [string, unknown][] =>
  table && typeof table === "object" ? Object.entries(table) : [];
const values = (table: unknown) => entries(table).map(([, value]) => value);
const at = (table: unknown, ...keys: string[]) =>
  keys.reduce((inner, key) => entries(inner).find(([name]) => name === key)?.[1], table);

function npm(text: string): Dependency[] {
  const manifest: unknown = JSON.parse(text);
  return ["dependencies", "optionalDependencies", "peerDependencies", "devDependencies"].flatMap((field) =>
    entries(at(manifest, field)).map(([name, range]) => ({
      name: /^npm:(@?[^@]+)/.exec(`${range}`)?.[1] ?? name,
      dev: field === "devDependencies",
      doubtful: /^(?:workspace|file|link):/.test(`${range}`),
    })),
  );
}

/** A line that names no package, such as a URL or an included file, stands for itself. */
function python(lines: readonly unknown[], dev: boolean): Dependency[] {
  return lines.flatMap((line): Dependency[] => {
    const text = typeof line === "string" ? line.replace(/(?:^|\s)#.*/, "").trim() : "";
    if (!text || /^(?:--(?!editable|requirement)|-[icf]\b)/.test(text)) return [];
    const name = /^[a-z\d][\w.-]*(?=$|[\s[(<>=!~;@])/i.exec(text)?.[0];
    if (name) return [{ name: name.toLowerCase().replace(/[-_.]+/g, "-"), dev }];
    return [{ name: text, dev, doubtful: !text.includes("://") }];
  });
}

const keys = (table: unknown) => entries(table).flatMap(([name]) => (name === "python" ? [] : [name]));

function pyproject(text: string): Dependency[] {
  const toml = parseToml(text);
  const poetry = at(toml, "tool", "poetry");
  const grouped = (...path: string[]) => values(at(toml, ...path)).flatMap(values);
  const runtime = [...values(at(toml, "project", "dependencies")), ...keys(at(poetry, "dependencies"))];
  const dev = [
    ...grouped("dependency-groups"),
    ...grouped("tool", "pdm", "dev-dependencies"),
    ...values(at(toml, "tool", "hatch", "envs")).flatMap((env) => values(at(env, "dependencies"))),
    ...values(at(toml, "build-system", "requires")),
    ...values(at(toml, "tool", "uv", "dev-dependencies")),
    ...keys(at(poetry, "dev-dependencies")),
    ...values(at(poetry, "group")).flatMap((group) => keys(at(group, "dependencies"))),
  ];
  const extras = entries(at(toml, "project", "optional-dependencies"));
  return [
    ...python(runtime, false),
    ...python(dev, true),
    ...extras.flatMap(([extra, list]) => python(values(list), DEV.test(extra))),
  ];
}

const DEV = /(?<![a-z])(?:dev|tests?|testing|lint|docs?)(?![a-z])/;

function pipfile(text: string): Dependency[] {
  const toml = parseToml(text);
  return [...python(keys(toml.packages), false), ...python(keys(toml["dev-packages"]), true)];
}

function cargo(text: string): Dependency[] {
  const toml = parseToml(text);
  const tables = [toml, toml.workspace, ...values(toml.target)].flatMap(entries);
  return tables.flatMap(([field, table]) =>
    entries(field.endsWith("dependencies") ? table : undefined).map(([name, spec]) => ({
      name: `${at(spec, "package") ?? name}`,
      dev: field !== "dependencies",
      doubtful: Boolean(at(spec, "path") ?? at(spec, "workspace")),
    })),
  );
}

function go(text: string): Dependency[] {
  const blocks = text.matchAll(/^[ \t]*require\b[ \t]*(?:\(([\s\S]*?)^[ \t]*\)|(.+))/gm);
  return [...blocks]
    .flatMap(([, block, line]) => (block ?? line ?? "").split("\n"))
    .flatMap((line) => {
      const name = /^\s*"?([\w][^\s"]*)"?\s+v/.exec(line)?.[1];
      return name ? [{ name, dev: false, doubtful: line.includes("// indirect") }] : [];
    });
}

export const MANIFESTS: readonly Manifest[] = [
  { ecosystem: "npm", path: /(?:^|\/)package\.json$/, read: npm },
  { ecosystem: "pip", path: /(?:^|\/)pyproject\.toml$/, read: pyproject },
  { ecosystem: "pip", path: /(?:^|\/)Pipfile$/, read: pipfile },
  {
    ecosystem: "pip",
    path: /requirements(?:[^/]*|\/[^/]+)\.(?:txt|in)$/,
    read: (text, path) => python(text.split(/\r\n?|\n/), DEV.test(path)),
  },
  { ecosystem: "cargo", path: /(?:^|\/)Cargo\.toml$/, read: cargo },
  { ecosystem: "go", path: /(?:^|\/)go\.mod$/, read: go },
];

/** Files that can declare a dependency in a way that no reader here follows. */
export const OTHER_MANIFEST =
  /(?:^|\/)(?:setup\.(?:py|cfg)|environment\.ya?ml|Gemfile|Podfile|Package\.swift|pom\.xml|composer\.json|mix\.exs|pubspec\.yaml|deno\.jsonc?|vcpkg\.json|conanfile\.\w+|CMakeLists\.txt|libs\.versions\.toml|build\.(?:sbt|zig\.zon)|deps\.edn|packages\.config|DESCRIPTION|\.gitmodules)$|\.(?:gradle(?:\.kts)?|gemspec|[cf]sproj|props|cabal)$/;
