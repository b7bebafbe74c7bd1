/**
 * @file
 * The types of libtorch's values.
 */
#ifndef TORCHC_TYPEPTR_H
#define TORCHC_TYPEPTR_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup typeptr Types (typeptr)
 * libtorch's `TypePtr`: what a value, an attribute or a parameter can hold.
 *
 * A singleton is a static handle, and the only one for its type, so `==` compares it. Types never
 * change. Each keeps alive the classes and functions that it mentions.
 * @{
 */

/** The kinds of type. The numbers are torchc's own, and the same on every libtorch. */
typedef enum {
    TCH_TYPE_UNKNOWN = 0,        /**< Not a type: what a failed call returns. */
    TCH_TYPE_ANY = 1,            /**< `c10::AnyType` */
    TCH_TYPE_ANY_ENUM = 2,       /**< `c10::AnyEnumType` */
    TCH_TYPE_NUMBER = 3,         /**< `c10::NumberType` */
    TCH_TYPE_FLOAT = 4,          /**< `c10::FloatType` */
    TCH_TYPE_COMPLEX = 5,        /**< `c10::ComplexType` */
    TCH_TYPE_INT = 6,            /**< `c10::IntType` */
    TCH_TYPE_SYM_INT = 7,        /**< `c10::SymIntType` */
    TCH_TYPE_SYM_FLOAT = 8,      /**< `c10::SymFloatType` */
    TCH_TYPE_SYM_BOOL = 9,       /**< `c10::SymBoolType` */
    TCH_TYPE_BOOL = 10,          /**< `c10::BoolType` */
    TCH_TYPE_STRING = 11,        /**< `c10::StringType` */
    TCH_TYPE_STORAGE = 12,       /**< `c10::StorageType` */
    TCH_TYPE_NONE = 13,          /**< `c10::NoneType` */
    TCH_TYPE_GENERATOR = 14,     /**< `c10::GeneratorType` */
    TCH_TYPE_QUANTIZER = 15,     /**< `c10::QuantizerType` */
    TCH_TYPE_QSCHEME = 16,       /**< `c10::QSchemeType` */
    TCH_TYPE_DEVICE = 17,        /**< `c10::DeviceObjType` */
    TCH_TYPE_STREAM = 18,        /**< `c10::StreamObjType` */
    TCH_TYPE_CAPSULE = 19,       /**< `c10::CapsuleType` */
    TCH_TYPE_PY_OBJECT = 20,     /**< `c10::PyObjectType` */
    TCH_TYPE_SCALAR_TYPE = 21,   /**< `c10::ScalarTypeType` */
    TCH_TYPE_MEMORY_FORMAT = 22, /**< `c10::MemoryFormatType` */
    TCH_TYPE_LAYOUT = 23,        /**< `c10::LayoutType` */
    TCH_TYPE_ANY_LIST = 24,      /**< `c10::AnyListType` */
    TCH_TYPE_ANY_TUPLE = 25,     /**< `c10::AnyTupleType` */
    TCH_TYPE_ANY_CLASS = 26,     /**< `c10::AnyClassType` */
    TCH_TYPE_TENSOR = 27,        /**< `c10::TensorType` */
    TCH_TYPE_LIST = 28,          /**< `c10::ListType` */
    TCH_TYPE_TUPLE = 29,         /**< `c10::TupleType` */
    TCH_TYPE_DICT = 30,          /**< `c10::DictType` */
    TCH_TYPE_OPTIONAL = 31,      /**< `c10::OptionalType` */
    TCH_TYPE_UNION = 32,         /**< `c10::UnionType` */
    TCH_TYPE_FUTURE = 33,        /**< `c10::FutureType` */
    TCH_TYPE_ENUM = 34,          /**< `c10::EnumType` */
    TCH_TYPE_FUNCTION = 35,      /**< `c10::FunctionType` */
    TCH_TYPE_INTERFACE = 36,     /**< `c10::InterfaceType` */
    TCH_TYPE_CLASS = 37,         /**< `c10::ClassType` */
    TCH_TYPE_OTHER = 38          /**< One that torchc has no name for. */
} tch_type_kind;

/** How deep types, and values made in C, may lie inside each other. */
#define TCH_MAX_NESTING 128

/**
 * Get the singleton `c10::AnyType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_any(void);

/**
 * Get the singleton `c10::AnyEnumType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_any_enum(void);

/**
 * Get the singleton `c10::NumberType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_number(void);

/**
 * Get the singleton `c10::FloatType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_float(void);

/**
 * Get the singleton `c10::ComplexType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_complex(void);

/**
 * Get the singleton `c10::IntType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_int(void);

/**
 * Get the singleton `c10::SymIntType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_sym_int(void);

/**
 * Get the singleton `c10::SymFloatType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_sym_float(void);

/**
 * Get the singleton `c10::SymBoolType`.
 *
 * @return A static handle, or NULL on libtorch 1.13, which lacks it.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_sym_bool(void);

/**
 * Get the singleton `c10::BoolType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_bool(void);

/**
 * Get the singleton `c10::StringType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_string(void);

/**
 * Get the singleton `c10::StorageType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_storage(void);

/**
 * Get the singleton `c10::NoneType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_none(void);

/**
 * Get the singleton `c10::GeneratorType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_generator(void);

/**
 * Get the singleton `c10::QuantizerType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_quantizer(void);

/**
 * Get the singleton `c10::QSchemeType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_qscheme(void);

/**
 * Get the singleton `c10::DeviceObjType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_device(void);

/**
 * Get the singleton `c10::StreamObjType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_stream(void);

/**
 * Get the singleton `c10::CapsuleType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_capsule(void);

/**
 * Get the singleton `c10::PyObjectType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_py_object(void);

/**
 * Get the singleton `c10::ScalarTypeType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_scalar_type(void);

/**
 * Get the singleton `c10::MemoryFormatType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_memory_format(void);

/**
 * Get the singleton `c10::LayoutType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_layout(void);

/**
 * Get the singleton `c10::AnyListType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_any_list(void);

/**
 * Get the singleton `c10::AnyTupleType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_any_tuple(void);

/**
 * Get the singleton `c10::AnyClassType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_any_class(void);

/**
 * Get the singleton `c10::TensorType`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_tensor(void);

/**
 * Get a singleton by its kind.
 *
 * @param s     Scope that receives an error.
 * @param kind  From ::TCH_TYPE_ANY to ::TCH_TYPE_TENSOR.
 * @return A static handle. One that libtorch lacks is ::TCH_ERR_UNSUPPORTED.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_singleton(tch_scope *s, tch_type_kind kind);

/**
 * Make `List[item]`.
 *
 * @param s     Scope that owns the result.
 * @param item  The type of the items.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_list(tch_scope *s, const tch_type *item);

/**
 * Make `Tuple[...]`.
 *
 * @param s      Scope that owns the result.
 * @param items  The type of each item.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_tuple(tch_scope *s, tch_types items);

/**
 * Make a named tuple. tch_value_convert() makes its values from plain tuples.
 *
 * @param s       Scope that owns the result.
 * @param name    Its qualified name, such as "geometry.Point".
 * @param fields  The name of each item.
 * @param items   The type of each.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_named_tuple(tch_scope *s, const char *name, tch_strings fields,
                                             tch_types items);

/**
 * Make `Dict[key, item]`.
 *
 * @param s     Scope that owns the result.
 * @param key   str, int, float, complex, bool, Device or Tensor.
 * @param item  The type of the items.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_dict(tch_scope *s, const tch_type *key, const tch_type *item);

/**
 * Make `Optional[item]`.
 *
 * @param s     Scope that owns the result.
 * @param item  The type when it is not `None`.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_optional(tch_scope *s, const tch_type *item);

/**
 * Make `Union[...]`, or the simpler type that it comes to.
 *
 * @param s        Scope that owns the result.
 * @param members  One type or more.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_union(tch_scope *s, tch_types members);

/**
 * Make `Future[item]`.
 *
 * @param s     Scope that owns the result.
 * @param item  The type of the result.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_future(tch_scope *s, const tch_type *item);

/**
 * Make an `Enum`.
 *
 * @param s        Scope that owns the result.
 * @param name     Its qualified name, such as "geometry.Point".
 * @param members  The name of each member.
 * @param values   The value of each: all int, all float or all str.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_enum(tch_scope *s, const char *name, tch_strings members,
                                      tch_values values);

/**
 * Make an interface. A class with methods of these names and types is a subtype of it.
 *
 * @param s          Scope that owns the result.
 * @param name       Its qualified name, such as "geometry.Point".
 * @param methods    Functions whose first parameter is `self`. Only their schemas are used.
 * @param is_module  Whether only modules can implement it.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_interface(tch_scope *s, const char *name, tch_functions methods,
                                           bool is_module);

/**
 * Read a Python annotation.
 *
 * @param s           Scope that owns the result.
 * @param annotation  Such as "Dict[str, List[Tensor]]" or "list[int] | None". It cannot name a
 *                    class.
 * @return The type. A mistake is ::TCH_ERR_FORMAT, and the message says where.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_parse(tch_scope *s, const char *annotation);

/**
 * Get the type of a value.
 *
 * @param s  Scope that owns the result.
 * @param v  The value.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_of(tch_scope *s, const tch_value *v);

/**
 * Tell what kind of type this is.
 *
 * @param type  The type.
 * @return The kind, or ::TCH_TYPE_UNKNOWN if @p type is not a type.
 * @since 0.1
 */
TCH_API tch_type_kind tch_type_kind_of(const tch_type *type);

/**
 * Write a type as a Python annotation.
 *
 * @param s     Scope that owns the result.
 * @param type  The type.
 * @return A text such as "List[int]", or the qualified name if it has one.
 * @since 0.1
 */
TCH_API const char *tch_type_str(tch_scope *s, const tch_type *type);

/**
 * Write a type as a schema does, like libtorch's `str()`.
 *
 * @param s     Scope that owns the result.
 * @param type  The type.
 * @return A text such as "int[]".
 * @since 0.1
 */
TCH_API const char *tch_type_schema_str(tch_scope *s, const tch_type *type);

/**
 * Get the types inside a type: its items, members or attributes.
 *
 * @param s     Scope that owns the result.
 * @param type  The type.
 * @return The types; none for a singleton.
 * @since 0.1
 */
TCH_API tch_types tch_type_contained(tch_scope *s, const tch_type *type);

/**
 * Get the names of a named tuple's fields, an enum's members or an interface's methods.
 *
 * @param s     Scope that owns the result.
 * @param type  The type.
 * @return The names; none for any other type.
 * @since 0.1
 */
TCH_API tch_strings tch_type_names(tch_scope *s, const tch_type *type);

/**
 * Tell whether two types are the same.
 *
 * @param a  A type.
 * @param b  Another.
 * @return False also if either is not a type.
 * @since 0.1
 */
TCH_API bool tch_type_equals(const tch_type *a, const tch_type *b);

/**
 * Tell whether every value of @p a is also one of @p b.
 *
 * @param a  A type.
 * @param b  Another.
 * @return False also if either is not a type.
 * @since 0.1
 */
TCH_API bool tch_type_is_subtype(const tch_type *a, const tch_type *b);

/**
 * Find the type that holds the values of two, as TorchScript does where branches join.
 *
 * @param s  Scope that owns the result.
 * @param a  A type.
 * @param b  Another.
 * @return That type, or their union if there is no other.
 * @since 0.1
 */
TCH_API const tch_type *tch_type_unify(tch_scope *s, const tch_type *a, const tch_type *b);

/** @} */

TCH_END_DECLS

#endif
