#include "api.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <jansson.h>

api_function *api_functions;
size_t api_function_count;
const char **api_groups;
size_t api_group_count;

static json_t *document;
static api_type types[512];
static const char *spellings[COUNT_OF(types)];
static size_t type_count;

static const struct {
    const char *spelling;
    type_kind kind;
    ffi_type *ffi;
} primitives[] = {
    {"void", TYPE_VOID, &ffi_type_void},           {"bool", TYPE_BOOL, &ffi_type_uint8},
    {"int", TYPE_SIGNED, &ffi_type_sint},          {"int32_t", TYPE_SIGNED, &ffi_type_sint32},
    {"int64_t", TYPE_SIGNED, &ffi_type_sint64},    {"uint32_t", TYPE_UNSIGNED, &ffi_type_uint32},
    {"uint64_t", TYPE_UNSIGNED, &ffi_type_uint64}, {"size_t", TYPE_UNSIGNED, &ffi_type_ulong},
    {"double", TYPE_REAL, &ffi_type_double},       {"const char *", TYPE_STRING, &ffi_type_pointer},
};

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("Bail out! ");
    vprintf(format, arguments);
    va_end(arguments);
    puts("");
    _exit(GAVE_UP);
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (memory == NULL)
        give_up("out of memory");
    return memory;
}

static char *copy_of(const char *text, size_t length)
{
    return memcpy(allocate(length, 1), text, length);
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static bool is_listed(const char *section, const char *name)
{
    const json_t *list = json_object_get(document, section);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (strcmp(name, json_is_string(item) ? json_string_value(item) : text_at(item, "name")) ==
            0)
            return true;
    }
    return false;
}

static const api_type *type_spelled(const char *spelling);

static const api_type *item_of(const char *data_spelling)
{
    size_t length = strlen(data_spelling);
    const char *inner = strstr(data_spelling, "*const *");
    const char *bare = inner != NULL ? data_spelling : after(data_spelling, "const ");
    const char *end = inner != NULL ? inner + 1 : data_spelling + length - strlen(" *");
    char spelling[128];
    snprintf(spelling, sizeof spelling, "%.*s", (int)(end - bare), bare);
    return type_spelled(spelling);
}

static void read_struct(api_type *type, const json_t *members)
{
    enum {
        MOST_ELEMENTS = 64
    };
    type->member_count = json_array_size(members);
    type->members = allocate(type->member_count, sizeof *type->members);
    ffi_type **elements = allocate(MOST_ELEMENTS, sizeof(void *));
    type->ffi = allocate(1, sizeof *type->ffi);
    *type->ffi = (ffi_type){.type = FFI_TYPE_STRUCT, .elements = elements};
    size_t count = 0;
    for (size_t i = 0; i < type->member_count; i++) {
        const json_t *member = json_array_get(members, i);
        size_t length = (size_t)json_integer_value(json_object_get(member, "length"));
        type->members[i] = (api_variable){.name = text_at(member, "name"),
                                          .type = type_spelled(text_at(member, "type")),
                                          .may_be_absent = true,
                                          .offset = count,
                                          .length = length > 0 ? length : 1};
        for (size_t k = 0; k < type->members[i].length && count < MOST_ELEMENTS; k++)
            elements[count++] = type->members[i].type->ffi;
    }
    size_t offsets[MOST_ELEMENTS];
    if (count == MOST_ELEMENTS ||
        ffi_get_struct_offsets(FFI_DEFAULT_ABI, type->ffi, offsets) != FFI_OK)
        give_up("cannot lay out tch_%s", type->name);
    for (size_t i = 0; i < type->member_count; i++)
        type->members[i].offset = offsets[type->members[i].offset];

    type->kind = strcmp(type->name, "scalar") == 0 ? TYPE_SCALAR : TYPE_STRUCT;
    if (type->member_count == 2 && strcmp(type->members[0].name, "data") == 0) {
        type->kind = TYPE_LIST;
        type->item = item_of(text_at(json_array_get(members, 0), "type"));
    }
}

static void read_enum(api_type *type, json_t *enumerators)
{
    type->kind = TYPE_ENUM;
    type->ffi = &ffi_type_sint;
    for (void *at = json_object_iter(enumerators); at != NULL;
         at = json_object_iter_next(enumerators, at)) {
        int value = (int)json_integer_value(json_object_iter_value(at));
        type->last_enumerator = value > type->last_enumerator ? value : type->last_enumerator;
    }
}

static void classify(api_type *type, const char *spelling, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(primitives); i++) {
        if (strcmp(spelling, primitives[i].spelling) == 0) {
            type->kind = primitives[i].kind;
            type->ffi = primitives[i].ffi;
            return;
        }
    }
    json_t *members = json_object_get(json_object_get(document, "structs"), name);
    json_t *enumerators = json_object_get(json_object_get(document, "enums"), name);
    const char *star = strchr(spelling, '*');
    type->ffi = &ffi_type_pointer;
    if (star != NULL && star[1] == '\0' && is_listed("handles", name)) {
        type->kind = strcmp(name, "tch_scope") == 0 ? TYPE_SCOPE : TYPE_HANDLE;
    } else if (star != NULL && strstr(name, "_options") != NULL &&
               after(spelling, "const") != spelling) {
        type->kind = TYPE_OPTIONS;
        type->item = type_spelled(name);
    } else if (star != NULL) {
        type->kind = TYPE_ADDRESS;
    } else if (members != NULL) {
        read_struct(type, members);
    } else if (enumerators != NULL) {
        read_enum(type, enumerators);
    } else if (is_listed("callbacks", name)) {
        type->kind = TYPE_CALLBACK;
    } else {
        give_up("the sweep does not know the type %s", spelling);
    }
}

static const api_type *type_spelled(const char *spelling)
{
    for (size_t i = 0; i < type_count; i++) {
        if (strcmp(spellings[i], spelling) == 0)
            return &types[i];
    }
    if (type_count == COUNT_OF(types))
        give_up("there are too many types");
    spellings[type_count] = copy_of(spelling, strlen(spelling));
    api_type *type = &types[type_count++];
    const char *bare = after(after(spelling, "const "), "struct ");
    const char *name = copy_of(bare, strcspn(bare, " *"));
    type->name = after(name, "tch_");
    classify(type, spelling, name);
    return type;
}

static bool comment_allows_absence(const char *doc, const char *param)
{
    char heading[128];
    snprintf(heading, sizeof heading, "@param %s ", param);
    const char *start = strstr(doc, heading);
    if (start == NULL)
        return false;
    const char *end = strstr(start, "\n@");
    size_t length = end != NULL ? (size_t)(end - start) : strlen(start);
    const char *const words[] = {"NULL", "_none()", "TCH_NONE", "ABSENT", "absent", "As for"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (memmem(start, length, words[i], strlen(words[i])) != NULL)
            return true;
    }
    return false;
}

static size_t group_named(const char *name)
{
    size_t group = 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): each below the count is set */
    while (group < api_group_count && strcmp(api_groups[group], name) != 0)
        group++;
    if (group == api_group_count)
        api_groups[api_group_count++] = name;
    return group;
}

static void read_function(api_function *function, const json_t *described)
{
    const char *name = text_at(described, "name");
    const json_t *params = json_object_get(described, "params");
    *function = (api_function){.name = after(name, "tch_"),
                               .group = group_named(text_at(described, "group")),
                               .result = type_spelled(text_at(described, "returns")),
                               .param_count = json_array_size(params),
                               .address = (void (*)(void))dlsym(RTLD_DEFAULT, name)};
    function->params = allocate(function->param_count, sizeof *function->params);
    ffi_type **ffi_types = function->cif.arg_types =
        allocate(function->param_count, sizeof(void *));
    for (size_t i = 0; i < function->param_count; i++) {
        const json_t *param = json_array_get(params, i);
        api_variable *made = &function->params[i];
        *made = (api_variable){.name = text_at(param, "name"),
                               .type = type_spelled(text_at(param, "type")),
                               .fallback = text_at(param, "default")};
        made->may_be_absent = json_is_true(json_object_get(param, "optional")) ||
                              comment_allows_absence(text_at(described, "doc"), made->name);
        ffi_types[i] = made->type->ffi;
    }
    if (function->address == NULL || function->param_count > MAX_PARAMS ||
        ffi_prep_cif(&function->cif, FFI_DEFAULT_ABI, (unsigned)function->param_count,
                     function->result->ffi, ffi_types) != FFI_OK)
        give_up("cannot call %s", name);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const api_function *)a)->name, ((const api_function *)b)->name);
}

static json_t *load(const char *path)
{
    json_error_t error;
    json_t *loaded = json_load_file(path, 0, &error);
    if (loaded == NULL)
        give_up("%s", error.text);
    return loaded;
}

static void merge(json_t *other)
{
    for (void *at = json_object_iter(other); at != NULL; at = json_object_iter_next(other, at)) {
        json_t *section = json_object_get(document, json_object_iter_key(at));
        (json_is_array(section) ? json_array_extend
                                : json_object_update)(section, json_object_iter_value(at));
    }
    json_decref(other);
}

void api_read(const char *path, const char *addition)
{
    document = load(path);
    if (addition != NULL)
        merge(load(addition));
    const json_t *functions = json_object_get(document, "functions");
    api_function_count = json_array_size(functions);
    api_functions = allocate(api_function_count, sizeof *api_functions);
    api_groups = allocate(api_function_count, sizeof *api_groups);
    for (size_t i = 0; i < api_function_count; i++)
        read_function(&api_functions[i], json_array_get(functions, i));
    qsort(api_functions, api_function_count, sizeof *api_functions, compare_names);
}

const api_function *api_find(const char *name)
{
    return bsearch(&(api_function){.name = name}, api_functions, api_function_count,
                   sizeof *api_functions, compare_names);
}

bool api_enumerator(const char *name, int64_t *value)
{
    json_t *enums = json_object_get(document, "enums");
    for (void *at = json_object_iter(enums); at != NULL; at = json_object_iter_next(enums, at)) {
        const json_t *found = json_object_get(json_object_iter_value(at), name);
        *value = json_integer_value(found);
        if (found != NULL)
            return true;
    }
    return false;
}

datum api_call(const api_function *function, datum *arguments)
{
    void *addresses[MAX_PARAMS];
    for (size_t i = 0; i < function->param_count; i++)
        addresses[i] = &arguments[i];
    datum result = {.bytes = {0}};
    ffi_call((ffi_cif *)&function->cif, function->address, &result, addresses);
    return result;
}
