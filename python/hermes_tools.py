"""The agent's tools, for scripts that depute's execute_code runs.

Each tool returns a dict. A call that failed or was refused returns {"error": "..."} and raises nothing.
Tools may be called from many threads at once. Needs Python 3.8 and its standard library.
"""

from __future__ import annotations

import itertools
import json
import os
import queue
import shlex
import threading
import time
from typing import Any, Callable, Literal, Sequence, TypedDict, TypeVar, cast

__all__ = [
    "json_parse",
    "patch",
    "read_file",
    "retry",
    "search_files",
    "shell_quote",
    "terminal",
    "web_extract",
    "web_search",
    "write_file",
]

_T = TypeVar("_T")


class Result(TypedDict, total=False):
    error: str | None


class TerminalResult(Result, total=False):
    output: str
    exit_code: int
    full_output_path: str


class ReadResult(Result, total=False):
    content: str
    total_lines: int | None
    file_size: int
    truncated: bool
    is_binary: bool
    is_image: bool
    hint: str | None


class WriteResult(Result, total=False):
    bytes_written: int
    dirs_created: bool
    resolved_path: str
    files_modified: list[str]


class PatchResult(Result, total=False):
    success: bool
    diff: str
    files_modified: list[str]
    files_created: list[str]
    files_deleted: list[str]


class SearchResult(Result, total=False):
    total_count: int
    matches: list[Any]
    files: list[str]
    counts: dict[str, int]
    truncated: bool
    hint: str | None


class WebSearchResult(Result, total=False):
    success: bool
    data: dict[str, list[dict[str, Any]]]


class WebExtractResult(Result, total=False):
    results: list[dict[str, Any]]


def terminal(
    command: str, timeout: float | None = None, workdir: str | os.PathLike[str] | None = None
) -> TerminalResult:
    """Runs a bash command to its end."""
    return _call(TerminalResult, "terminal", command=command, timeout=timeout, workdir=workdir)


def read_file(path: str | os.PathLike[str], offset: int | None = None, limit: int | None = None) -> ReadResult:
    """Reads up to 2,000 lines, from line `offset`. Check `truncated` before you write the content back."""
    return _call(ReadResult, "read_file", path=path, offset=offset, limit=limit)


def write_file(path: str | os.PathLike[str], content: str) -> WriteResult:
    """Creates or replaces a file, and makes missing folders."""
    return _call(WriteResult, "write_file", path=path, content=content)


def search_files(
    pattern: str,
    target: Literal["content", "files"] | None = None,
    path: str | os.PathLike[str] | None = None,
    file_glob: str | None = None,
    limit: int | None = None,
    offset: int | None = None,
    output_mode: Literal["content", "files_only", "count"] | None = None,
    context: int | None = None,
) -> SearchResult:
    """`matches` holds {path, line, content} for a regex, or paths for a glob with target="files"."""
    return _call(
        SearchResult,
        "search_files",
        pattern=pattern,
        target=target,
        path=path,
        file_glob=file_glob,
        limit=limit,
        offset=offset,
        output_mode=output_mode,
        context=context,
    )


def patch(
    path: str | os.PathLike[str] | None = None,
    old_string: str | None = None,
    new_string: str | None = None,
    replace_all: bool | None = None,
    mode: Literal["replace", "patch"] | None = None,
    patch: str | None = None,
) -> PatchResult:
    """Swaps `old_string` for `new_string` in one file, or applies a V4A `patch` to many."""
    return _call(
        PatchResult,
        "patch",
        path=path,
        old_string=old_string,
        new_string=new_string,
        replace_all=replace_all,
        mode=mode,
        patch=patch,
    )


def web_search(query: str, limit: int | None = None) -> WebSearchResult:
    """`data["web"]` holds {title, url, description}."""
    return _call(WebSearchResult, "web_search", query=query, limit=limit)


def web_extract(urls: str | Sequence[str], char_limit: int | None = None) -> WebExtractResult:
    """`results` holds {url, title, content, error}, with each page as Markdown."""
    listed = [urls] if isinstance(urls, str) else list(urls)
    return _call(WebExtractResult, "web_extract", urls=listed, char_limit=char_limit)


def json_parse(text: str) -> Any:
    """Like json.loads, but allows a byte order mark, and raw tabs and line breaks in strings."""
    return json.loads(text.lstrip("\ufeff"), strict=False)


def shell_quote(s: object) -> str:
    """Makes one shell word of any value."""
    return shlex.quote(str(s))


def retry(fn: Callable[[], _T], max_attempts: int = 3, delay: float = 2) -> _T:
    """Calls `fn` until it does not raise. The wait between attempts starts at `delay` seconds, and doubles."""
    for attempt in range(max_attempts - 1):
        try:
            return fn()
        except Exception:
            time.sleep(delay * 2**attempt)
    return fn()


class _Channel:
    """Appends calls to a file and reads replies from a pipe. Both outlive the runner, so a call simply waits."""

    def __init__(self, calls: int, replies: int) -> None:
        self.pid = os.getpid()
        self._calls = open(calls, "ab", closefd=False)
        self._replies = replies
        self._ids = itertools.count()
        self._lock = threading.Lock()
        self._waiting: dict[int, queue.SimpleQueue[object]] = {}
        self._reader = threading.Thread(target=self._read, name="hermes_tools", daemon=True)

    def call(self, name: str, arguments: dict[str, object]) -> object:
        reply: queue.SimpleQueue[object] = queue.SimpleQueue()
        with self._lock:
            call_id = next(self._ids)
            line = json.dumps({"id": call_id, "name": name, "input": arguments}, default=os.fspath, allow_nan=False)
            if self._reader.ident is None:
                self._reader.start()
            self._waiting[call_id] = reply
            self._calls.write(f"{line}\n".encode())
            self._calls.flush()
        return reply.get()

    def _read(self) -> None:
        for line in open(self._replies, "rb", closefd=False):
            try:
                reply = json.loads(line)
                self._waiting.pop(reply["id"]).put(reply["result"])
            except (ValueError, KeyError):
                # A runner died in the middle of this reply, or its successor is repeating one.
                continue


_channel: _Channel | None = None


def _connect(calls: int, replies: int) -> None:
    global _channel
    for descriptor in (calls, replies):
        os.set_inheritable(descriptor, False)
    _channel = _Channel(calls, replies)


def _call(_result: Callable[..., _T], name: str, **arguments: object) -> _T:
    if _channel is None or _channel.pid != os.getpid():
        raise RuntimeError(f"{name} works only in the process that execute_code started. Use threads, not processes.")
    return cast(_T, _channel.call(name, {key: value for key, value in arguments.items() if value is not None}))
