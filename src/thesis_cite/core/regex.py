"""Regular expressions that are compiled on first use.

The package has about a thousand, and one run needs few of them. To compile them all would take a
third of the time of the imports.
"""

import re
from typing import TYPE_CHECKING, Any


class Regex:
    """Has the attributes of the compiled pattern. The functions of `re` do not take it."""

    def __init__(self, pattern: str | bytes, flags: int = 0) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        setattr(self, name, found := getattr(re.compile(self.pattern, self._flags), name))
        return found


if TYPE_CHECKING:
    regex = re.compile
else:
    regex = Regex
