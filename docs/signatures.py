"""A Griffe extension. The reference is read from the source, but `takes_options` makes signatures on import."""

import inspect

import griffe


class Signatures(griffe.Extension):
    def on_function_instance(self, *, func, **_):
        if not any("takes_options" in str(decorator.value) for decorator in func.decorators):
            return
        made = griffe.dynamic_import(func.path)
        if made.__doc__ and func.docstring:
            func.docstring.value = inspect.cleandoc(made.__doc__)
        func.parameters = griffe.Parameters(*map(_described, inspect.signature(made).parameters.values()))


def _described(parameter):
    default = None if parameter.default is parameter.empty else repr(parameter.default)
    return griffe.Parameter(parameter.name, kind=griffe.ParameterKind[parameter.kind.name.lower()], default=default)
