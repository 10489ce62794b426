import importlib
import pkgutil

import thesis_cite
from thesis_cite.core.regex import Regex


def test_every_pattern_compiles():
    """Nothing else would notice a broken one before its first use."""
    names = [module.name for module in pkgutil.walk_packages(thesis_cite.__path__, "thesis_cite.")]
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    patterns = [value for value in values if isinstance(value, Regex)]
    assert len(patterns) > 500
    assert all(pattern.groups >= 0 for pattern in patterns)
