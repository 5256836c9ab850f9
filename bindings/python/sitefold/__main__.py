"""The `sitefold` command."""

import signal
import sys

from sitefold._native import command


def main() -> int:
    """Runs the command with this process's arguments, and returns its exit status."""
    # Python's own handler would act only after the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command(["sitefold", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
