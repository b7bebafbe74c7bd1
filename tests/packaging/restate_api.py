"""Prints a program, valid as C and as C++, that compiles and succeeds only if api.json is true.

It also compares each TCH_..._OPTIONS_INIT with its function twin.
"""

import json
import sys

PROLOGUE = """\
#include <assert.h>
#include <string.h>
#include <torchc/torchc.h>
"""


def params(function):
    return ", ".join(param["type"] for param in function["params"]) or "void"


def declarations(api):
    """A declaration that differs from the header's does not compile."""
    yield "TCH_BEGIN_DECLS"
    for function in api["functions"]:
        yield f"{function['returns']} {function['name']}({params(function)});"
    for callback in api["callbacks"]:
        yield f"typedef {callback['returns']} (*{callback['name']})({params(callback)});"
    yield "TCH_END_DECLS"
    for constants in (api["constants"], *api["enums"].values()):
        for name, value in constants.items():
            yield f'static_assert({name} == {value}, "value");'


def layout(name, members):
    lengths = (f"[{member['length']}]" if "length" in member else "" for member in members)
    body = " ".join(f"{m['type']} {m['name']}{length};" for m, length in zip(members, lengths))
    yield f"struct copy_{name} {{ {body} }};"
    yield f'static_assert(sizeof({name}) == sizeof(struct copy_{name}), "size");'
    for member in members:
        real, copy = (f"offsetof({t}, {member['name']})" for t in (name, f"struct copy_{name}"))
        yield f'static_assert({real} == {copy}, "offset");'


def defaults(name, members):
    yield f"{{ {name} macro = {name.upper()}_INIT, twin; {name}_init(&twin, sizeof twin);"
    for field in (member["name"] for member in members):
        yield f"assert(memcmp(&macro.{field}, &twin.{field}, sizeof twin.{field}) == 0);"
    # A member added later must not land in what an older program passes as padding.
    last = members[-1]["name"]
    yield f"assert(offsetof({name}, {last}) + sizeof twin.{last} == sizeof twin); }}"


def program(api):
    yield PROLOGUE
    yield from declarations(api)
    for name, members in api["structs"].items():
        yield from layout(name, members)
    yield "int main(void) {"
    for name, members in api["structs"].items():
        if name.endswith("_options"):
            yield from defaults(name, members)
    yield "}"


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as file:
        print(*program(json.load(file)), sep="\n")
