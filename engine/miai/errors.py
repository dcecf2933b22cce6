"""The exception that distinguishes invalid input from a bug, and messages that several modules share."""

import sys


class InputError(ValueError):
    """Invalid input from a user, a controller or a file. Front ends report its message without a traceback."""


def describe_missing_package(package: str, *other_packages: str) -> str:
    """The command installs `other_packages` too. It names the interpreter, since `pip` may belong to another."""
    interpreter = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f"{package} is not installed: run `{interpreter} -m pip install {' '.join([package, *other_packages])}`"
