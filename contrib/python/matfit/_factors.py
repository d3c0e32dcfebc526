"""Kept factors as a SciPy operator, through `matfit solve`."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from . import _command
from ._inputs import PathLike, file_input, plain_array
from ._run import Result, linear_spec, plan, run

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from ._command import Resources


class Server:
    """One `matfit solve`, which ends with this object."""

    def __init__(self, command: list[str], env: Mapping[str, str]) -> None:
        self.owner = os.getpid()
        # A pipe that nobody reads would fill with warnings.
        self.stderr = tempfile.TemporaryFile()
        self.heard = 0
        # A pipe would not end while a forked child holds it; a socket can be shut down.
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(None)
        theirs.settimeout(None)
        with theirs:
            # In a session of its own, so that Ctrl-C at a prompt does not end it.
            self.process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self.stderr,
                env={**os.environ, **env},
                start_new_session=True,
            )
        held = (self.process, self.socket, self.stderr, self.owner)
        self.close = weakref.finalize(self, self._close, *held)

    @staticmethod
    def _close(
        process: subprocess.Popen[bytes], link: socket.socket, stderr: IO[bytes], owner: int
    ) -> None:
        if os.getpid() == owner:
            link.shutdown(socket.SHUT_RDWR)
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        link.close()
        stderr.close()

    def news(self) -> str:
        """Passes on the latest warnings, and returns whatever else it has said."""
        said = os.pread(self.stderr.fileno(), 1 << 16, self.heard)
        self.heard += len(said)
        return _command.pass_on_warnings(said.decode(errors="replace")) if said else ""

    def exchange(self, request: bytes, answer: NDArray[Any]) -> None:
        unfilled = answer.view(np.uint8).data
        with contextlib.suppress(ConnectionError):
            self.socket.sendall(request)
            while unfilled and (count := self.socket.recv_into(unfilled)):
                unfilled = unfilled[count:]
        if unfilled:
            raise _command.error_for(self.process.wait(), self.news())


class Factors(LinearOperator):
    """The inverse of a factored matrix, or its pseudo-inverse: `F @ b` solves A x = b, and `F.H @ b`
    solves A^H x = b with the same factors. `folder` is the output of the job that kept them.

    A process of its own holds the factors from the first solve until `close`.
    """

    def __init__(self, folder: PathLike, **resources: Unpack[Resources]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.result: Result | None = None
        options = _command.resource_options(resources)
        self._command = [_command.find_program(), "solve", str(self.folder), "--tagged", *options]
        scratch = resources.get("scratch")
        self._env = {"TMPDIR": os.path.expanduser(scratch)} if scratch else {}
        self._server: Server | None = None
        self._lock = threading.Lock()
        try:
            manifest = json.loads((self.folder / "factors/manifest.json").read_text())
            super().__init__(manifest["dtype"], (manifest["cols"], manifest["rows"]))
        except (OSError, ValueError, KeyError):
            _command.output_of(self._command)  # It says what is wrong.
            raise

    def _ask(self, tag: bytes, b: NDArray[Any], length: int) -> NDArray[Any]:
        x = np.empty(length, self.dtype)
        with self._lock:
            if not self._server or self._server.owner != os.getpid():
                self._server = Server(self._command, self._env)
            server = self._server
            try:
                server.exchange(tag + b.astype(self.dtype, copy=False).tobytes(), x)
            except BaseException:
                # Its next answer could be this one's.
                self._server = None
                server.close()
                raise
            server.news()
        return x

    def _solve(self, tag: bytes, b: Any, length: int) -> NDArray[Any]:
        b = plain_array("B", b).ravel()
        if b.dtype.kind == "c" and self.dtype.kind != "c":
            return self._solve(tag, b.real, length) + 1j * self._solve(tag, b.imag, length)
        wide = np.result_type(b, self.dtype)
        if wide == self.dtype:
            return self._ask(tag, b, length)
        # A double may be outside single precision's range.
        scale = np.ldexp(1.0, np.frexp(np.abs(b.astype(wide)).max())[1] - 1)
        return self._ask(tag, b / scale, length).astype(wide) * scale

    def _matvec(self, b: Any) -> NDArray[Any]:
        return self._solve(b"N", b, self.shape[0])

    def _rmatvec(self, b: Any) -> NDArray[Any]:
        return self._solve(b"C", b, self.shape[1])

    def solve(self, B: Any, adjoint: bool = False) -> NDArray[Any]:
        """X with A X = B, or with A^H X = B."""
        return (self.H if adjoint else self).dot(plain_array("B", B))

    def close(self) -> None:
        """Frees the factors' memory, and their folder if it is temporary."""
        with self._lock:
            if self._server:
                self._server.close()
            self._server = None
            if self.result and self.result._temporary:
                self.result._temporary.remove()

    def __enter__(self) -> Factors:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def factorize(
    A: Any,
    *,
    job: str | None = None,
    precision: str = "double",
    set: Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    **resources: Unpack[Resources],
) -> Factors:
    """Factors A once. `job` is "lu" or "qr"; by default, LU for a square matrix."""
    spec = linear_spec(job or "qr", A, None, precision)
    if job is None:
        if file_input(A) is None:
            shape = np.shape(A)
        else:
            planned = plan(spec, set=set, site=resources.get("site"))
            shape = (planned["rows"], planned["cols"])
        spec["job"] = "lu" if shape[:1] == shape[1:] else "qr"
    result = run(spec, set=set, output=output, **resources)
    factors = Factors(result.folder, **resources)
    factors.result = result
    return factors
