/* The library's interface as api.json describes it, ready to be called through libffi. */
#ifndef SWEEP_API_H
#define SWEEP_API_H

#include <ffi.h>
#include <torchc/list.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    MAX_PARAMS = 32,
    GAVE_UP = 99 /* an exit status */
};

typedef enum {
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_SIGNED,
    TYPE_UNSIGNED,
    TYPE_REAL,
    TYPE_ENUM,
    TYPE_STRING,
    TYPE_SCOPE,
    TYPE_HANDLE,
    TYPE_CALLBACK,
    TYPE_OPTIONS, /* the address of a struct that is only read */
    TYPE_ADDRESS, /* any other pointer */
    TYPE_SCALAR,
    TYPE_LIST,
    TYPE_STRUCT
} type_kind;

typedef struct api_type api_type;

/* A parameter, or a member of a struct. */
typedef struct {
    const char *name;
    const api_type *type;
    const char *fallback;  /* the default in an operator's schema, or NULL */
    bool may_be_absent;    /* by the schema, or by what the comment says */
    size_t offset, length; /* of a member; the length is 1 unless it is an array */
} api_variable;

struct api_type {
    const char *name; /* without "const", "tch_" and stars */
    type_kind kind;
    ffi_type *ffi;
    const api_type *item; /* of a list, or what options point to */
    api_variable *members;
    size_t member_count;
    int last_enumerator;
};

typedef struct {
    const char *name; /* without "tch_" */
    size_t group;
    const api_type *result;
    api_variable *params;
    size_t param_count;
    void (*address)(void);
    ffi_cif cif;
} api_function;

/* Room for an argument or a result of any type. */
typedef union {
    int small;
    int64_t integer;
    double real;
    void *address;
    tch_ints list;
    tch_scalar scalar;
    char bytes[64];
} datum;

extern api_function *api_functions; /* sorted by name */
extern size_t api_function_count;
extern const char **api_groups;
extern size_t api_group_count;

/* `addition` is NULL, or describes another library that has been loaded. */
void api_read(const char *path, const char *addition);

/* NULL if there is none. */
const api_function *api_find(const char *name);
bool api_enumerator(const char *name, int64_t *value);

datum api_call(const api_function *function, datum *arguments);

static inline bool api_takes_scope(const api_function *function)
{
    return function->param_count > 0 && function->params[0].type->kind == TYPE_SCOPE;
}

/* For a mistake in the tests themselves. */
_Noreturn void give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
