"""Annotations for Megatrace: mark what the application is doing, beside its NCCL calls.

    with megatrace.record("step", n=i):
        with megatrace.interval("dataloader"):
            batch = next(batches)

Nothing is recorded unless MEGATRACE_ANNOTATIONS or NCCL_CTRAN_ENABLE_PERFTRACE is set and
libmegatrace.so is found. This
file needs only the standard library, so it may be copied into a project.
"""

from __future__ import annotations

import contextvars
import ctypes
import os
import site
import sysconfig
from ctypes import c_char_p, c_int, c_uint64
from typing import TypeVar

__all__ = ["Interval", "Record", "Tracer", "enabled", "interval", "point", "record"]

TEXT_LIMIT = 1024
OPEN_LIMIT = 4096
NO_PEER = -1

_API_VERSION = 1
_TRACER, _RECORD, _INTERVAL, _POINT = range(4)
_Self = TypeVar("_Self", bound="_Mark")


class _Api(ctypes.Structure):
    """The start of struct megatrace_api. The calls are too short to release the GIL for."""

    _fields_ = [
        ("begin", ctypes.PYFUNCTYPE(c_uint64, c_int, c_uint64, c_char_p, c_int, c_int)),
        ("meta", ctypes.PYFUNCTYPE(None, c_uint64, c_char_p, c_char_p)),
        ("end", ctypes.PYFUNCTYPE(None, c_uint64)),
        ("warn_unknown", ctypes.PYFUNCTYPE(None, c_char_p, c_int)),
        ("warn_too_many", ctypes.PYFUNCTYPE(None, c_char_p)),
    ]


def _connect() -> _Api | None:
    """Tries a preloaded library, then this file's installation, then the loader's path."""
    if not any(map(os.environ.get, ("MEGATRACE_ANNOTATIONS", "NCCL_CTRAN_ENABLE_PERFTRACE"))):
        return None
    lib = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    # pip puts the tree under the environment's prefix, or under the user's.
    wheels = [
        f"{base}/libexec/megatrace/lib"
        for base in (sysconfig.get_path("data"), site.USER_BASE)
        if base
    ]
    for path in (None, *(os.path.join(each, "libmegatrace.so") for each in (lib, *wheels, ""))):
        try:
            entry = ctypes.PyDLL(path).megatrace_annotations
        except (OSError, AttributeError):
            continue
        entry.restype = ctypes.POINTER(_Api)
        table = entry(_API_VERSION)
        api: _Api | None = table.contents if table else None
        return api
    return None


_found = _connect()
_ON = _found is not None
_api = _found if _found is not None else _Api()
_begin, _meta, _end = _api.begin, _api.meta, _api.end


def _text(value: object) -> bytes:
    if not isinstance(value, bytes):
        value = str(value)[: TEXT_LIMIT + 1].encode("utf-8", "replace")
    return value.replace(b"\0", b"?")


class _Mark:
    """Something that takes metadata and ends. An id of 0 means off, or ended."""

    __slots__ = ("_id",)

    def __init__(self, mark_id: int, metadata: dict[str, object]) -> None:
        self._id = mark_id
        if mark_id:
            for key, value in metadata.items():
                _meta(mark_id, _text(key), _text(value))

    def meta(self, /, **metadata: object) -> None:
        """Attaches metadata. Values are turned into text only if annotations are on."""
        _Mark.__init__(self, self._id, metadata)

    def end(self) -> None:
        """Ends it. A second call does nothing."""
        if self._id:
            _end(self._id)
            self._id = 0

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()


class Interval(_Mark):
    """A span of time within a record."""

    __slots__ = ()


class Record(_Mark):
    """One execution of something, such as a step. One thread uses it at a time."""

    __slots__ = ("_open", "_outer")

    def __init__(self, mark_id: int, metadata: dict[str, object]) -> None:
        super().__init__(mark_id, metadata)
        self._open: list[tuple[str, int, Interval]] = []
        self._outer: Record | None = None

    def point(
        self, name: str, /, seq_num: int = 0, peer: int = NO_PEER, **metadata: object
    ) -> None:
        """Marks a moment."""
        if self._id:
            _Mark(_begin(_POINT, self._id, _text(name), seq_num, peer), metadata)

    def interval(
        self, name: str, /, seq_num: int = 0, peer: int = NO_PEER, **metadata: object
    ) -> Interval:
        """Opens an interval for a `with` block."""
        if not self._id:
            return _NO_INTERVAL
        return Interval(_begin(_INTERVAL, self._id, _text(name), seq_num, peer), metadata)

    def begin_interval(
        self, name: str, /, seq_num: int = 0, peer: int = NO_PEER, **metadata: object
    ) -> None:
        """Opens an interval that `end_interval` finds by name and `seq_num`. They may overlap."""
        if not self._id:
            return
        if len(self._open) < OPEN_LIMIT:
            self._open.append((name, seq_num, self.interval(name, seq_num, peer, **metadata)))
        else:
            _api.warn_too_many(_text(name))

    def end_interval(self, name: str, /, seq_num: int = 0) -> None:
        """Ends the newest open interval with this key. If there is none, that is a warning."""
        if not self._id:
            return
        for index in reversed(range(len(self._open))):
            if self._open[index][:2] == (name, seq_num):
                self._open.pop(index)[2].end()
                return
        _api.warn_unknown(_text(name), seq_num)

    def __enter__(self) -> Record:
        if self._id:
            self._outer = _current.get()
            _current.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        if _ON and _current.get() is self:
            _current.set(self._outer)
        self.end()


class Tracer(_Mark):
    """A source of records, such as a training loop or a library. Threads may share it."""

    __slots__ = ()

    def __init__(self, name: str, /, **metadata: object) -> None:
        super().__init__(_begin(_TRACER, 0, _text(name), 0, NO_PEER) if _ON else 0, metadata)

    def record(self, name: str, /, **metadata: object) -> Record:
        """Begins a record."""
        if not self._id:
            return _NO_RECORD
        return Record(_begin(_RECORD, self._id, _text(name), 0, NO_PEER), metadata)


_NO_INTERVAL = Interval(0, {})
_NO_RECORD = Record(0, {})
_current: contextvars.ContextVar[Record | None] = contextvars.ContextVar("megatrace", default=None)
_default_tracer: Tracer | None = None


def enabled() -> bool:
    """Whether annotations are on."""
    return _ON


def record(name: str, /, **metadata: object) -> Record:
    """Begins a record of the default tracer."""
    global _default_tracer
    if not _ON:
        return _NO_RECORD
    if _default_tracer is None:
        _default_tracer = Tracer("python")
    return _default_tracer.record(name, **metadata)


def interval(
    name: str, /, seq_num: int = 0, peer: int = NO_PEER, **metadata: object
) -> Interval | Record:
    """Opens an interval in the innermost `with record(...)`. Outside any, it is its own record."""
    if not _ON:
        return _NO_INTERVAL
    current = _current.get()
    if current is None:
        return record(name, **metadata)
    return current.interval(name, seq_num, peer, **metadata)


def point(name: str, /, seq_num: int = 0, peer: int = NO_PEER, **metadata: object) -> None:
    """Marks a moment in the innermost `with record(...)`. Outside any, it gets its own record."""
    if not _ON:
        return
    current = _current.get()
    if current is not None:
        current.point(name, seq_num, peer, **metadata)
        return
    with record(name) as own:
        own.point(name, seq_num, peer, **metadata)


def _forget_parent() -> None:
    """A forked child that becomes a rank has its own queue, which lacks the parent's tracer."""
    global _default_tracer
    _default_tracer = None


os.register_at_fork(after_in_child=_forget_parent)
