#include "script.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <torchc/random.h>
#include <torchc/tensor.h>
#include <torchc/value.h>

#include "fixtures.h"

enum {
    MAX_NAME = 96,
    MAX_ITEMS = 64,
    MEMORY_BYTES = 4096
};

static const api_type integer_type = {"int64_t", TYPE_SIGNED, &ffi_type_sint64, NULL, NULL, 0, 0};
static const api_type ints_type = {"ints", TYPE_LIST, NULL, &integer_type, NULL, 0, 0};

static tch_scope *scope;
static const char *at; /* what is left of the text */

static struct {
    char name[MAX_NAME];
    datum value;
} variables[128];
static size_t variable_count;

static _Alignas(64) char arena[16 << 20];
static size_t arena_used;

void script_reset(tch_scope *new_scope)
{
    scope = new_scope;
    variable_count = arena_used = 0;
}

void *script_allocate(size_t bytes)
{
    char *memory = arena + arena_used;
    arena_used += (bytes + 64) / 64 * 64;
    if (arena_used > sizeof arena)
        give_up("a script needs too much memory");
    return memset(memory, 0, bytes);
}

void script_define(const char *name, datum value)
{
    if (variable_count == COUNT_OF(variables))
        give_up("a script has too many variables");
    snprintf(variables[variable_count].name, MAX_NAME, "%s", name);
    variables[variable_count++].value = value;
}

size_t script_value_length(const char *text)
{
    const char *end = text;
    for (int depth = 0; *end != '\0' && (depth > 0 || strchr(",; )]}", *end) == NULL); end++) {
        depth += (strchr("([{", *end) != NULL) - (strchr(")]}", *end) != NULL);
        if (*end == '\'')
            end += strcspn(end + 1, "'") + 1;
    }
    return (size_t)(end - text);
}

static bool accept(char wanted)
{
    at += strspn(at, " ");
    bool is_next = *at == wanted;
    at += is_next;
    return is_next;
}

static void expect(char wanted)
{
    if (!accept(wanted))
        give_up("expected '%c' at: %.60s", wanted, at);
}

/* Whether another item follows in a sequence that ends with `closing`. */
static bool goes_on(char closing)
{
    accept(',');
    return !accept(closing);
}

static void read_name(char name[MAX_NAME])
{
    at += strspn(at, " ");
    size_t length = 0;
    while (length < MAX_NAME - 1 && (isalnum((unsigned char)*at) || *at == '_'))
        name[length++] = *at++;
    name[length] = '\0';
}

static datum read_value(const api_type *type);

static datum from_number(const api_type *type, tch_scalar number)
{
    datum value = {.integer = number.integer};
    if (type->kind == TYPE_SCALAR)
        value.scalar = number;
    else if (type->kind == TYPE_REAL)
        value.real = number.kind == TCH_SCALAR_FLOAT ? number.real : (double)number.integer;
    else if (type->kind == TYPE_BOOL)
        value.bytes[0] = (char)number.integer;
    else if (type->ffi->size == sizeof(int))
        value.small = number.integer > INT_MAX   ? INT_MAX
                      : number.integer < INT_MIN ? INT_MIN
                                                 : (int)number.integer;
    return value;
}

static datum read_number(const api_type *type)
{
    char *integer_end = NULL;
    char *real_end = NULL;
    int64_t integer = strtoll(at, &integer_end, 10);
    double real = strtod(at, &real_end);
    if (real_end == at)
        give_up("expected a value at: %.60s", at);
    at = real_end;
    return from_number(type, real_end == integer_end ? TCH_INT(integer) : TCH_FLOAT(real));
}

static datum read_string(char quote)
{
    size_t length = strcspn(at, (char[]){quote, '\0'});
    datum text = {.address = memcpy(script_allocate(length + 1), at, length)};
    at += length + 1;
    return text;
}

static datum read_list(const api_type *type)
{
    if (type->item == NULL)
        give_up("tch_%s is not a list", type->name);
    size_t size = type->item->ffi->size;
    char items[MAX_ITEMS * sizeof(datum)];
    size_t count = 0;
    while (count < MAX_ITEMS && goes_on(']'))
        memcpy(items + size * count++, read_value(type->item).bytes, size);
    return (datum){.list = {memcpy(script_allocate(size * count), items, size * count), count}};
}

static void read_members(const api_type *type, char *out)
{
    while (goes_on('}')) {
        char name[MAX_NAME];
        read_name(name);
        expect('=');
        const api_variable *member = type->members;
        while (member < type->members + type->member_count && strcmp(member->name, name) != 0)
            member++;
        if (member == type->members + type->member_count)
            give_up("tch_%s has no member %s", type->name, name);
        datum value = read_value(member->type);
        size_t size = member->type->ffi->size;
        for (size_t i = 0; i < member->length; i++)
            memcpy(out + member->offset + i * size, value.bytes, size);
    }
}

static datum read_struct(const api_type *type)
{
    datum value = {.bytes = {0}};
    if (type->kind != TYPE_OPTIONS || type->item == NULL) {
        read_members(type, value.bytes);
        return value;
    }
    char initializer[MAX_NAME];
    snprintf(initializer, sizeof initializer, "%s_init", type->name);
    size_t size = type->item->ffi->size;
    value.address = script_allocate(size);
    api_call(api_find(initializer), (datum[]){value, {.integer = (int64_t)size}});
    read_members(type->item, value.address);
    return value;
}

static datum read_tensor(const char *dtype)
{
    static const api_type scalar_type = {"scalar", TYPE_SCALAR, NULL, NULL, NULL, 0, 0};
    tch_ints shape = read_list(&ints_type).list;
    tch_scalar elements[MAX_ITEMS];
    size_t count = 0;
    if (accept('{')) {
        while (count < MAX_ITEMS && goes_on('}'))
            elements[count++] = read_value(&scalar_type).scalar;
    }
    return (datum){.address = fixture_tensor(scope, dtype, shape, (tch_scalars){elements, count})};
}

static datum read_call(const char *name)
{
    if (strcmp(name, "contents") == 0 || strcmp(name, "size_of") == 0) {
        size_t bytes = 0;
        void *contents = fixture_file(read_value(NULL).address, &bytes);
        expect(')');
        return *name == 'c' ? (datum){.address = contents} : (datum){.integer = (int64_t)bytes};
    }
    const api_function *function = api_find(name);
    if (function == NULL)
        give_up("there is no function tch_%s", name);
    datum arguments[MAX_PARAMS] = {{.address = scope}};
    for (size_t i = api_takes_scope(function); i < function->param_count; i++) {
        arguments[i] = read_value(function->params[i].type);
        accept(',');
    }
    expect(')');
    datum result = api_call(function, arguments);
    if (!accept('.'))
        return result;
    size_t size = function->result->item->ffi->size;
    datum item = {.bytes = {0}};
    memcpy(item.bytes, (const char *)result.list.data + size * (size_t)(*at++ - '0'), size);
    return item;
}

static datum read_statements(const api_type *type)
{
    datum value;
    do {
        const char *start = at;
        char name[MAX_NAME];
        read_name(name);
        bool is_assignment = accept('=');
        at = is_assignment ? at : start;
        value = read_value(type);
        if (is_assignment)
            script_define(name, value);
    } while (accept(';'));
    return value;
}

static datum absent(const api_type *type)
{
    if (type->kind == TYPE_LIST)
        return (datum){.list = TCH_ABSENT(tch_ints)};
    if (strcmp(type->name, "tensor") == 0)
        return (datum){.address = tch_tensor_none()};
    if (strcmp(type->name, "generator") == 0)
        return (datum){.address = tch_generator_none()};
    return (datum){.bytes = {0}};
}

static bool read_constant(const char *name, const api_type *type, datum *value)
{
    const struct {
        const char *name;
        tch_scalar number;
    } numbers[] = {
        {"MAX", TCH_INT(INT64_MAX)},  {"MIN", TCH_INT(INT64_MIN)}, {"nan", TCH_FLOAT(NAN)},
        {"inf", TCH_FLOAT(INFINITY)}, {"true", TCH_BOOL(true)},    {"True", TCH_BOOL(true)},
        {"false", TCH_BOOL(false)},   {"False", TCH_BOOL(false)},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (strcmp(name, numbers[i].name) == 0) {
            *value = from_number(type, numbers[i].number);
            return true;
        }
    }
    int64_t enumerator = 0;
    if (strncmp(name, "TCH_", 4) == 0 && api_enumerator(name, &enumerator))
        *value = from_number(type, TCH_INT(enumerator));
    else if (strcmp(name, "None") == 0)
        *value = absent(type);
    else if (strcmp(name, "NULL") == 0)
        *value = (datum){.list = {NULL, accept('*') ? read_value(&integer_type).integer : 0}};
    else if (strcmp(name, "s") == 0)
        *value = (datum){.address = scope};
    else if (strcmp(name, "memory") == 0)
        *value = (datum){.address = script_allocate(MEMORY_BYTES)};
    else if (strcmp(name, "member_a") == 0)
        *value = (datum){.address = &fixture_member};
    else if (strcmp(name, "callback") == 0)
        *value = (datum){.address = (void *)fixture_callback(type->name)};
    else
        return false;
    return true;
}

static datum look_up(const char *name, const api_type *type)
{
    datum value;
    if (read_constant(name, type, &value))
        return value;
    for (size_t i = variable_count; i > 0; i--) {
        if (strcmp(variables[i - 1].name, name) == 0)
            return variables[i - 1].value;
    }
    const char *script = fixture_script(name);
    if (script == NULL)
        give_up("nothing is called %s", name);
    return script_evaluate(script, type);
}

static datum read_value(const api_type *type)
{
    type = type != NULL ? type : &integer_type;
    if (accept('\'') || accept('"'))
        return read_string(at[-1]);
    if (accept('['))
        return read_list(type->kind == TYPE_LIST ? type : &ints_type);
    if (accept('{'))
        return read_struct(type);
    if (accept('(')) {
        datum value = read_statements(type);
        expect(')');
        return value;
    }
    if (!isalpha((unsigned char)*at))
        return read_number(type);
    char name[MAX_NAME];
    read_name(name);
    return accept('(') ? read_call(name) : accept('[') ? read_tensor(name) : look_up(name, type);
}

datum script_evaluate(const char *text, const api_type *type)
{
    const char *outer = at;
    at = text;
    datum value = read_statements(type);
    expect('\0');
    at = outer;
    return value;
}
