"""Writing a Minari data set's episodes from a process of its own.

After a failed write, as on a full disk, HDF5 cannot close its file, and crashes the process that has it open.
This file is also that process's script, so it imports nothing of ours.
"""

import contextlib
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn


@contextlib.contextmanager
def storage_writer(data_folder: Path) -> Iterator[Callable[[str, Any], None]]:
    """Yield a function that has a method of the folder's `MinariStorage` called, by name, on one argument."""
    command = [sys.executable, "-P", __file__, str(data_folder)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call(method: str, argument: Any) -> None:
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):  # Its answer says why.
            pickle.dump((method, argument), process.stdin)
            process.stdin.flush()
        answer = process.stdout.readline().decode(errors="replace")
        if answer != "\n":
            if number := re.search(r"[Ee]rrno (?:= )?(\d+)", answer):
                raise OSError(int(number[1]), os.strerror(int(number[1])))
            raise ChildProcessError(f"the data set's writer stopped: {answer.strip() or 'it was killed'}")

    try:
        yield call
    finally:
        process.kill()  # It has answered every call, or the folder is about to be removed.
        process.communicate()


def _give_up(error: BaseException | None) -> NoReturn:
    """Leave at once, without HDF5's attempts to close the file."""
    try:
        os.write(1, " ".join(f"{type(error).__name__}: {error}".split()).encode(errors="replace"))
    finally:
        os._exit(1)


def _serve(data_folder: str) -> NoReturn:
    # A write can also fail in one of h5py's destructors, which raise nothing.
    sys.excepthook = lambda kind, error, trace: _give_up(error)
    sys.unraisablehook = lambda unraisable: _give_up(unraisable.exc_value)
    sys.stdout = sys.stderr  # Only the answers may go to the pipe.
    from minari.dataset.minari_storage import MinariStorage

    storage = MinariStorage.read(data_folder)
    while True:
        method, argument = pickle.load(sys.stdin.buffer)
        getattr(storage, method)(argument)
        os.write(1, b"\n")


if __name__ == "__main__":
    _serve(sys.argv[1])
