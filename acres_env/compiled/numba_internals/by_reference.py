"""Passing a named tuple of arrays between kernels as one pointer.

Numba passes a tuple as all its members, seven words or more for each array. That makes calls slow
to run and slow to compile.
"""

from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from acres_env.compiled.numba_internals.vector_type import lowered

T = TypeVar("T")


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        types.Type.__init__(self, f"{type(self).__name__}({target.instance_class.__name__})")

    @property
    def key(self) -> Any:
        return self.target


class Packed(Reference):
    """The members themselves, as one value."""


@register_model(Reference)
@register_model(Packed)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        members = manager.lookup(reference.target).get_value_type()
        held = members if isinstance(reference, Packed) else members.as_pointer()
        super().__init__(manager, reference, held)  # type: ignore[no-untyped-call]


@infer_getattr
class _Members(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:  # type: ignore[override]
        return reference.target[reference.target.fields.index(name)]


def _member(context: Any, builder: Any, reference: Reference, held: Any, name: str) -> Any:
    place = reference.target.fields.index(name)
    if isinstance(reference, Packed):
        return builder.extract_value(held, place)
    return builder.load(cgutils.gep_inbounds(builder, held, 0, place))


lower_getattr_generic(Reference)(_member)


@lowered(Reference, lambda emit, members: cgutils.alloca_once_value(emit.builder, members))
def by_reference(members: T) -> T:
    """A stand-in for `members`, valid until the calling function returns."""
    return members


@lowered(Packed, lambda emit, members: members)
def packed(members: T) -> T:
    """A stand-in for `members` that a function can return. Numba cannot return a tuple that holds records."""
    return members
