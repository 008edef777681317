import { join } from "node:path";

export type Env = Readonly<Record<string, string | undefined>>;

/** What it takes to find and run the user's toolchain. Exact names, so that no token rides in on a prefix. */
const ALLOWED =
  `PATH HOME USER LOGNAME SHELL TZ LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES LC_NUMERIC LC_TIME CI
  VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYENV_ROOT PYENV_VERSION PYTHONPATH NODE_PATH NODE_ENV NVM_DIR VOLTA_HOME
  PNPM_HOME BUN_INSTALL ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR GOROOT GOPATH GOFLAGS GOTOOLCHAIN GOPRIVATE GOPROXY GOSUMDB
  RUSTUP_HOME RUSTUP_TOOLCHAIN JAVA_HOME ANDROID_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT SDKROOT DEVELOPER_DIR
  CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH XDG_CONFIG_HOME
  SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO
  HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
  npm_config_registry NPM_CONFIG_REGISTRY PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST UV_INDEX_URL UV_DEFAULT_INDEX
  GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM
  GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL`.split(/\s+/);

/** `scheme://token@host` or `user:password@host`, as proxies and private registries take them. */
const HOLDS_LOGIN = /:\/\/[^/\s]*@|^[^/\s]+:[^/\s]*@/;

/** Nobody is at the keyboard. */
export const UNATTENDED = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  PYTHONUNBUFFERED: "1",
  npm_config_update_notifier: "false",
};

const CACHES = {
  XDG_CACHE_HOME: "xdg",
  npm_config_cache: "npm",
  YARN_CACHE_FOLDER: "yarn",
  YARN_GLOBAL_FOLDER: "yarn-global",
  BUN_INSTALL_CACHE_DIR: "bun",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  GOCACHE: "go-build",
  GOMODCACHE: "go-mod",
  GOPATH: "go",
  CARGO_HOME: "cargo",
  GRADLE_USER_HOME: "gradle",
  NUGET_PACKAGES: "nuget",
};

export function pick(env: Env, names: readonly string[]): Record<string, string> {
  const picked: Record<string, string> = {};
  for (const name of names) {
    const value = env[name];
    if (value !== undefined) picked[name] = value;
  }
  return picked;
}

/** The part of an environment that is safe to journal and to show to a command. */
export const allowListed = (env: Env): Record<string, string> =>
  Object.fromEntries(Object.entries(pick(env, ALLOWED)).filter(([, value]) => !HOLDS_LOGIN.test(value)));

/** Points package managers at depute's own caches: an agent must not be able to poison the user's. */
export const cacheVariables = (cache: string): Record<string, string> => ({
  ...Object.fromEntries(Object.entries(CACHES).map(([name, folder]) => [name, join(cache, folder)])),
  MAVEN_OPTS: `-Dmaven.repo.local=${join(cache, "maven")}`,
});
