/* The types that exist once: our kind, our function, and libtorch's class. */
#ifndef BRIDGE_SINGLETONS_H
#define BRIDGE_SINGLETONS_H

#define SINGLETON_TYPES(X)                                              \
    X(TCH_TYPE_ANY, tch_type_any, AnyType)                              \
    X(TCH_TYPE_ANY_ENUM, tch_type_any_enum, AnyEnumType)                \
    X(TCH_TYPE_NUMBER, tch_type_number, NumberType)                     \
    X(TCH_TYPE_FLOAT, tch_type_float, FloatType)                        \
    X(TCH_TYPE_COMPLEX, tch_type_complex, ComplexType)                  \
    X(TCH_TYPE_INT, tch_type_int, IntType)                              \
    X(TCH_TYPE_SYM_INT, tch_type_sym_int, SymIntType)                   \
    X(TCH_TYPE_SYM_FLOAT, tch_type_sym_float, SymFloatType)             \
    X(TCH_TYPE_SYM_BOOL, tch_type_sym_bool, SymBoolType)                \
    X(TCH_TYPE_BOOL, tch_type_bool, BoolType)                           \
    X(TCH_TYPE_STRING, tch_type_string, StringType)                     \
    X(TCH_TYPE_STORAGE, tch_type_storage, StorageType)                  \
    X(TCH_TYPE_NONE, tch_type_none, NoneType)                           \
    X(TCH_TYPE_GENERATOR, tch_type_generator, GeneratorType)            \
    X(TCH_TYPE_QUANTIZER, tch_type_quantizer, QuantizerType)            \
    X(TCH_TYPE_QSCHEME, tch_type_qscheme, QSchemeType)                  \
    X(TCH_TYPE_DEVICE, tch_type_device, DeviceObjType)                  \
    X(TCH_TYPE_STREAM, tch_type_stream, StreamObjType)                  \
    X(TCH_TYPE_CAPSULE, tch_type_capsule, CapsuleType)                  \
    X(TCH_TYPE_PY_OBJECT, tch_type_py_object, PyObjectType)             \
    X(TCH_TYPE_SCALAR_TYPE, tch_type_scalar_type, ScalarTypeType)       \
    X(TCH_TYPE_MEMORY_FORMAT, tch_type_memory_format, MemoryFormatType) \
    X(TCH_TYPE_LAYOUT, tch_type_layout, LayoutType)                     \
    X(TCH_TYPE_ANY_LIST, tch_type_any_list, AnyListType)                \
    X(TCH_TYPE_ANY_TUPLE, tch_type_any_tuple, AnyTupleType)             \
    X(TCH_TYPE_ANY_CLASS, tch_type_any_class, AnyClassType)             \
    X(TCH_TYPE_TENSOR, tch_type_tensor, TensorType)

#endif
