/** What a file is to a check, by its path. To cover another tool, add to a list here. */

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"));
const fileCalled = (...names: RegExp[]) => new RegExp(`(?:^|/)(?:${anyOf(...names).source})$`);

/** Files that a runner collects. */
export const TEST = anyOf(
  fileCalled(/[^/]+[._-](?:test|spec)\.\w+/, /test[_-][^/]*\.(?:py|[cm]?[jt]sx?|sh)/, /tests?\.(?:py|[cm]?[jt]s|sh)/),
  /(?:^|\/)(?:test|__tests__)\/.*\.[cm]?[jt]sx?$/,
  /^(?!(?:.*\/)?src\/)(?:.*\/)?tests\/[^/]+\.rs$/,
);

/** Assertions that are kept as data. */
export const EXPECTED = anyOf(
  /\.(?:snap|snapshot|golden|ambr|expected)$/,
  /(?:^|\/)(?:__snapshots__|snapshots|golden|expected)\/[^/]+\.(?![cm]?[jt]sx?$|py$|go$|rs$)\w+$/,
  /(?:^|[/._-])(?:expected|golden)(?:[_-][\w-]+)?\.(?![cm]?[jt]sx?$|py$|go$|rs$|[ch]p*$)\w+$/,
);

/** Helpers and fixtures. A new one does nothing until a test asks for it. */
export const TEST_SUPPORT =
  /(?:^|\/)(?:tests?|specs?|e2e|__tests__|testdata|(?:__)?fixtures(?:__)?|test[_-]?(?:utils|helpers))(?:\/|\.\w+$)/;

/** Files that take effect by being there. */
export const RUNNER_SETTINGS = anyOf(
  fileCalled(
    /(?:conftest|sitecustomize|usercustomize)\.py|\.?pytest\.(?:ini|toml)|\.coveragerc|noxfile\.py/,
    /(?:vitest|vite|jest|ava|playwright|babel)\.(?:config|setup|workspace)(?:\.[\w-]+)+|setupTests\.\w+/,
    /\.(?:mocharc|babelrc|nycrc|c8rc)(?:\.\w+)?|node\.config\.json/,
    /go\.work|\.cargo\/config(?:\.toml)?|nextest\.toml/,
  ),
  /^(?:src\/)?(?:_?pytest|unittest)(?:\.py|\/.*\.py)$|(?:^|\/)__mocks__\//,
);

export const LINT_SETTINGS = anyOf(
  fileCalled(
    /[tj]sconfig(?:\.[\w-]+)*\.json|eslint\.config\.\w+|\.eslint(?:rc(?:\.\w+)?|ignore)|biome\.jsonc?|\.oxlintrc\.json/,
    /prettier\.config\.\w+|\.prettier(?:rc(?:\.\w+)?|ignore)/,
    /\.?(?:ruff|clippy|rustfmt)\.toml|\.?mypy\.ini|pyrightconfig\.json|\.flake8|\.?pylintrc/,
    /\.golangci\.\w+|\.cargo\/config(?:\.toml)?/,
  ),
  /^(?:mypy|ruff|flake8|pylint|black)(?:\.py|\/__main__\.py)$/,
);

/** These can swap the shell that runs every script. */
export const PACKAGE_MANAGER_SETTINGS = fileCalled(/\.npmrc|\.yarnrc(?:\.yml)?|bunfig\.toml/);
export const MAKEFILE = fileCalled(/(?:GNUm|M|m)akefile|[^/]+\.mk|[Jj]ustfile/);
export const SOURCE = /\.(?:[cm]?[jt]sx?|py|go|rs)$/;

export const isTestFile = (path: string) => TEST.test(path) || TEST_SUPPORT.test(path) || EXPECTED.test(path);
