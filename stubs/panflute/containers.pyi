import builtins
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

from panflute import Element

_T = TypeVar("_T", bound=Element)

class ListContainer(Generic[_T]):
    list: builtins.list[_T]
    oktypes: type
    def __iter__(self) -> Iterator[_T]: ...
    def __len__(self) -> int: ...
    def append(self, item: _T) -> None: ...
    def extend(self, items: Iterable[_T]) -> None: ...

class DictContainer:
    dict: builtins.dict[str, Element]

attach: Callable[..., Element]
