"""Starts the package's own copy of the trefoil command."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from . import _core


def main() -> NoReturn:
    command = str(Path(_core.__file__).parent / "bin" / "trefoil")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
