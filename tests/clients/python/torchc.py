"""A complete ctypes binding of torchc, generated from api.json when it is loaded."""

import ctypes
import json

PRIMITIVES = {
    "void": None,
    "bool": ctypes.c_bool,
    "int": ctypes.c_int,
    **{f"int{bits}_t": getattr(ctypes, f"c_int{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": getattr(ctypes, f"c_uint{bits}") for bits in (8, 16, 32, 64)},
    "size_t": ctypes.c_size_t,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "const char *": ctypes.c_char_p,
}


class Library:
    """Has each function, type and constant as an attribute, under its C name."""

    def __init__(self, library_path, api_path):
        with open(api_path, encoding="utf-8") as file:
            self.api = json.load(file)
        self._dll = ctypes.CDLL(library_path)
        self.functions = {function["name"]: function for function in self.api["functions"]}
        self._callbacks = {callback["name"]: callback for callback in self.api["callbacks"]}
        for members in (self.api["constants"], *self.api["enums"].values()):
            vars(self).update(members)

    def ctype(self, spelling):
        if spelling in PRIMITIVES:
            return PRIMITIVES[spelling]
        if spelling.endswith("*"):
            return ctypes.c_void_p
        return ctypes.c_int if spelling in self.api["enums"] else getattr(self, spelling)

    def _signature(self, function):
        params = [self.ctype(param["type"]) for param in function["params"]]
        return ctypes.CFUNCTYPE(self.ctype(function["returns"]), *params)

    def _struct(self, name):
        fields = []
        for member in self.api["structs"][name]:
            ctype = self.ctype(member["type"])
            fields.append(
                (member["name"], ctype * member["length"] if "length" in member else ctype)
            )
        return type(name, (ctypes.Structure,), {"_fields_": fields})

    def __getattr__(self, name):
        if name in self.functions:
            made = self._signature(self.functions[name])((name, self._dll))
        elif name in self._callbacks:
            made = self._signature(self._callbacks[name])
        elif name in self.api["structs"]:
            made = self._struct(name)
        else:
            raise AttributeError(name)
        setattr(self, name, made)
        return made

    def item_type(self, list_name):
        """The C type of the items of a list struct such as "tch_ints"."""
        data = self.api["structs"][list_name][0]["type"]
        if data.endswith(" *const *"):
            return data.removesuffix("const *")
        return data.removeprefix("const ").removesuffix(" *")

    def list(self, name, items):
        array = (self.ctype(self.item_type(name)) * len(items))(*items)
        made = getattr(self, name)(ctypes.addressof(array), len(items))
        made.keeps_alive = array
        return made

    def items(self, given):
        item = self.ctype(self.item_type(type(given).__name__))
        return ctypes.cast(given.data, ctypes.POINTER(item))[: given.count]

    def options(self, name, **changes):
        made = getattr(self, name)()
        getattr(self, f"{name}_init")(ctypes.byref(made), ctypes.sizeof(made))
        for field, value in changes.items():
            if not hasattr(made, field):
                raise AttributeError(field)
            setattr(made, field, value)
        return made
