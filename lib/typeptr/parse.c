/* Reads Python's annotations:
 *
 *     union  = single { "|" single }
 *     single = name [ "[" ( "()" | [ union { "," union } [ "," ] ] ) "]" ]
 */
#include "typeptr/type.h"

static const struct {
    const char *name;
    tch_type_kind kind;
} names[] = {
    {"Any", TCH_TYPE_ANY},
    {"AnyEnumType", TCH_TYPE_ANY_ENUM},
    {"number", TCH_TYPE_NUMBER},
    {"Scalar", TCH_TYPE_NUMBER},
    {"float", TCH_TYPE_FLOAT},
    {"complex", TCH_TYPE_COMPLEX},
    {"int", TCH_TYPE_INT},
    {"SymInt", TCH_TYPE_SYM_INT},
    {"SymFloat", TCH_TYPE_SYM_FLOAT},
    {"SymBool", TCH_TYPE_SYM_BOOL},
    {"bool", TCH_TYPE_BOOL},
    {"str", TCH_TYPE_STRING},
    {"Storage", TCH_TYPE_STORAGE},
    {"None", TCH_TYPE_NONE},
    {"NoneType", TCH_TYPE_NONE},
    {"Generator", TCH_TYPE_GENERATOR},
    {"Quantizer", TCH_TYPE_QUANTIZER},
    {"QScheme", TCH_TYPE_QSCHEME},
    {"Device", TCH_TYPE_DEVICE},
    {"device", TCH_TYPE_DEVICE},
    {"Stream", TCH_TYPE_STREAM},
    {"Capsule", TCH_TYPE_CAPSULE},
    {"PyObject", TCH_TYPE_PY_OBJECT},
    {"ScalarType", TCH_TYPE_SCALAR_TYPE},
    {"dtype", TCH_TYPE_SCALAR_TYPE},
    {"MemoryFormat", TCH_TYPE_MEMORY_FORMAT},
    {"memory_format", TCH_TYPE_MEMORY_FORMAT},
    {"Layout", TCH_TYPE_LAYOUT},
    {"layout", TCH_TYPE_LAYOUT},
    {"AnyClassType", TCH_TYPE_ANY_CLASS},
    {"Tensor", TCH_TYPE_TENSOR},
    {"List", TCH_TYPE_LIST},
    {"list", TCH_TYPE_LIST},
    {"Tuple", TCH_TYPE_TUPLE},
    {"tuple", TCH_TYPE_TUPLE},
    {"Dict", TCH_TYPE_DICT},
    {"dict", TCH_TYPE_DICT},
    {"Optional", TCH_TYPE_OPTIONAL},
    {"Union", TCH_TYPE_UNION},
    {"Future", TCH_TYPE_FUTURE},
};

enum {
    MAX_ANNOTATION_LENGTH = 65536
};

typedef struct {
    tch_scope *scope;
    const char *start, *at;
    int depth;
    const tch_type **pending; /* a stack of the types that wait for their "]" */
    size_t pending_count;
} parser;

static bool refuse(const parser *p, const char *problem)
{
    return scope_fail(p->scope, TCH_ERR_FORMAT,
                      "%s at character %td of the annotation, before \"%.20s\"", problem,
                      p->at - p->start + 1, p->at);
}

static bool accept(parser *p, const char *token)
{
    p->at += strspn(p->at, " \t\r\n");
    bool is_next = strncmp(p->at, token, strlen(token)) == 0;
    p->at += is_next ? strlen(token) : 0;
    return is_next;
}

static tch_type_kind read_name(parser *p)
{
    (void)(accept(p, "typing.") || accept(p, "torch.jit.") || accept(p, "torch."));
    size_t length =
        strspn(p->at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strlen(names[i].name) == length && memcmp(names[i].name, p->at, length) == 0) {
            p->at += length;
            return names[i].kind;
        }
    }
    refuse(p, length > 0 ? "an unknown type" : "a type is missing");
    return TCH_TYPE_UNKNOWN;
}

static bool push(parser *p, const tch_type *type)
{
    p->pending[p->pending_count] = type;
    p->pending_count += type != NULL;
    return type != NULL;
}

static tch_types pop_from(parser *p, size_t first)
{
    tch_types popped = {p->pending + first, p->pending_count - first};
    p->pending_count = first;
    return popped;
}

static const tch_type *combine(parser *p, tch_type_kind kind, tch_types parts)
{
    if (kind == TCH_TYPE_TUPLE)
        return tch_type_tuple(p->scope, parts);
    if (kind == TCH_TYPE_UNION && parts.count > 0)
        return tch_type_union(p->scope, parts);
    if (kind == TCH_TYPE_DICT && parts.count == 2)
        return tch_type_dict(p->scope, parts.data[0], parts.data[1]);
    if (kind == TCH_TYPE_LIST && parts.count == 1)
        return tch_type_list(p->scope, parts.data[0]);
    if (kind == TCH_TYPE_OPTIONAL && parts.count == 1)
        return tch_type_optional(p->scope, parts.data[0]);
    if (kind == TCH_TYPE_FUTURE && parts.count == 1)
        return tch_type_future(p->scope, parts.data[0]);
    refuse(p, "the wrong number of types in brackets");
    return NULL;
}

static bool read_union(parser *p);

static bool read_bracketed(parser *p)
{
    if (accept(p, "()"))
        return accept(p, "]") || refuse(p, "\"]\" is missing");
    while (!accept(p, "]")) {
        if (!read_union(p))
            return false;
        if (!accept(p, ","))
            return accept(p, "]") || refuse(p, "\",\" or \"]\" is missing");
    }
    return true;
}

static bool read_single(parser *p)
{
    tch_type_kind kind = read_name(p);
    if (kind <= TCH_TYPE_TENSOR)
        return push(p, tch_type_singleton(p->scope, kind));
    if (!accept(p, "[")) {
        if (kind != TCH_TYPE_LIST && kind != TCH_TYPE_TUPLE)
            return refuse(p, "\"[\" is missing");
        return push(p, kind == TCH_TYPE_LIST ? tch_type_any_list() : tch_type_any_tuple());
    }
    size_t first = p->pending_count;
    bool read = scope_require(p->scope, ++p->depth <= TCH_MAX_NESTING, TCH_ERR_RANGE,
                              "a type may be nested only %d deep", TCH_MAX_NESTING) &&
                read_bracketed(p);
    p->depth--;
    return read && push(p, combine(p, kind, pop_from(p, first)));
}

static bool read_union(parser *p)
{
    size_t first = p->pending_count;
    do {
        if (!read_single(p))
            return false;
    } while (accept(p, "|"));
    return p->pending_count == first + 1 || push(p, tch_type_union(p->scope, pop_from(p, first)));
}

const tch_type *tch_type_parse(tch_scope *s, const char *annotation)
{
    if (!scope_enter(s) || !scope_check_pointer(s, annotation, "annotation"))
        return NULL;
    SCOPE_LOCAL(local, s);
    size_t length = strnlen(annotation, MAX_ANNOTATION_LENGTH + 1);
    if (!scope_require(s, length <= MAX_ANNOTATION_LENGTH, TCH_ERR_RANGE,
                       "an annotation may have only %d characters", MAX_ANNOTATION_LENGTH))
        return NULL;
    parser p = {local, annotation, annotation,
                .pending = scope_reserve(local, length + 1, sizeof(void *))};
    if (p.pending == NULL || !read_union(&p) ||
        (*p.at != '\0' && !refuse(&p, "text after the type")))
        return NULL;
    return scope_share(s, p.pending[0]);
}
