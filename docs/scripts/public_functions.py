"""A Griffe extension by which the reference shows `name = public(module.name)` as the wrapped function."""

import griffe


class PublicFunctions(griffe.Extension):
    def on_module_members(self, *, mod: griffe.Module, **kwargs: object) -> None:
        for name, member in list(mod.members.items()):
            call = member.value if isinstance(member, griffe.Attribute) else None
            if isinstance(call, griffe.ExprCall) and str(call.function) == "public":
                mod.set_member(name, griffe.Alias(name, f"{mod.path}.{call.arguments[0]}"))
