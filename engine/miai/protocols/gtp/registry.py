"""The command registry. A handler takes the session and string arguments, and returns the reply text.

A handler reports failure by raising InputError, and validates all arguments before it modifies the session.
"""

from collections.abc import Callable

COMMANDS: dict[str, Callable[..., str | None]] = {}


def register_command[Handler: Callable[..., str | None]](*names: str) -> Callable[[Handler], Handler]:
    def register_handler(handler: Handler) -> Handler:
        COMMANDS.update(dict.fromkeys(names, handler))
        return handler

    return register_handler
