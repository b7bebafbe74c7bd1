/* A schema is such as "add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor". The
 * texts are our own, so they are trusted. Each is parsed when it is first wanted. */
#include "eager/schemas.h"

#include <locale.h>
#include <stdatomic.h>

#include <torchc/scalar.h>

#include "scope/scope.h"

static bridge_slot slot_of(const char *type)
{
    static const struct {
        const char *names;
        bridge_slot alone, in_list;
    } slots[] = {
        {"Tensor", BRIDGE_SLOT_TENSOR, BRIDGE_SLOT_TENSORS},
        {"int SymInt", BRIDGE_SLOT_INT, BRIDGE_SLOT_INTS},
        {"float", BRIDGE_SLOT_FLOAT, BRIDGE_SLOT_FLOATS},
        {"Scalar", BRIDGE_SLOT_SCALAR, BRIDGE_SLOT_SCALARS},
        {"bool", BRIDGE_SLOT_BOOL, BRIDGE_SLOT_OTHER},
        {"str", BRIDGE_SLOT_STRING, BRIDGE_SLOT_OTHER},
        {"Device", BRIDGE_SLOT_DEVICE, BRIDGE_SLOT_OTHER},
        {"ScalarType", BRIDGE_SLOT_DTYPE, BRIDGE_SLOT_OTHER},
        {"Layout", BRIDGE_SLOT_LAYOUT, BRIDGE_SLOT_OTHER},
        {"MemoryFormat", BRIDGE_SLOT_MEMORY_FORMAT, BRIDGE_SLOT_OTHER},
    };
    if (strcmp(type, "Tensor?[]") == 0)
        return BRIDGE_SLOT_MAYBE_TENSORS;
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        if (is_among_words(slots[i].names, type, strcspn(type, "([?")))
            return strchr(type, '[') != NULL ? slots[i].in_list : slots[i].alone;
    }
    return BRIDGE_SLOT_OTHER;
}

/* The host's locale may have a decimal comma. The C locale takes no memory. */
static double parse_real(const char *text)
{
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    double real = strtod_l(text, NULL, c_locale);
    freelocale(c_locale);
    return real;
}

/* As for libtorch's operators, the default of a list or an enum is left to the operator's rule. */
static bridge_arg parse_default(char *text, bridge_slot slot)
{
    if (strcmp(text, "None") == 0)
        return (bridge_arg){.kind = BRIDGE_ARG_NONE};
    if (slot == BRIDGE_SLOT_STRING) {
        text[strlen(text) - 1] = '\0';
        return (bridge_arg){BRIDGE_ARG_STRING, .list = {text + 1, strlen(text + 1)}};
    }
    if (slot < BRIDGE_SLOT_INT || slot > BRIDGE_SLOT_SCALAR)
        return (bridge_arg){.kind = BRIDGE_ARG_DEFAULT};
    tch_scalar number = slot == BRIDGE_SLOT_BOOL    ? TCH_BOOL(strcmp(text, "True") == 0)
                        : strcmp(text, "Mean") == 0 ? TCH_INT(1)
                        : slot == BRIDGE_SLOT_FLOAT || strpbrk(text, ".e") != NULL
                            ? TCH_FLOAT(parse_real(text))
                            : TCH_INT(strtoll(text, NULL, 10));
    return (bridge_arg){BRIDGE_ARG_NUMBER, .number = number};
}

/* Cuts the text up, and points into it. */
static bridge_param parse_param(char *text)
{
    char *fallback = strchr(text, '=');
    if (fallback != NULL)
        *fallback++ = '\0';
    char *name = strrchr(text, ' ');
    *name++ = '\0';
    const char *bracket = strchr(text, '[');
    bridge_param param = {.name = name,
                          .type_name = text,
                          .length = bracket != NULL ? strtoul(bracket + 1, NULL, 10) : 0,
                          .slot = slot_of(text),
                          .optional = text[strlen(text) - 1] == '?',
                          .has_default = fallback != NULL,
                          .is_symbolic = text_after(text, "SymInt") != NULL,
                          .is_written = strchr(text, '!') != NULL,
                          .is_aliased = strchr(text, '(') != NULL,
                          .fallback.kind = BRIDGE_ARG_DEFAULT};
    if (fallback != NULL)
        param.fallback = parse_default(fallback, param.slot);
    return param;
}

static size_t count_items(const char *list)
{
    size_t count = 1;
    for (const char *at = list; (at = strstr(at, ", ")) != NULL; at++)
        count++;
    return count;
}

/* One block holds the operator, its parameters and their text. */
static bridge_op *parse(const char *schema)
{
    size_t most_params = count_items(schema), bytes = strlen(schema) + 1;
    bridge_op *op = malloc(sizeof *op + most_params * sizeof(bridge_param) + bytes);
    if (op == NULL)
        return NULL;
    bridge_param *params = (bridge_param *)(op + 1);
    char *text = memcpy(params + most_params, schema, bytes);
    char *item = strchr(text, '('), *results = strstr(text, ") -> ");
    *item++ = *results = '\0';
    results += strlen(") -> ");
    *op = (bridge_op){.overload = strchr(text, '.') != NULL ? strchr(text, '.') + 1 : "",
                      .schema = schema,
                      .params = params,
                      .result_count = strcmp(results, "()") == 0 ? 0 : count_items(results),
                      .is_factory = true};
    for (char *next = NULL; item != NULL && *item != '\0'; item = next) {
        if ((next = strstr(item, ", ")) != NULL) {
            *next = '\0';
            next += strlen(", ");
        }
        if (strcmp(item, "*") == 0)
            continue;
        bridge_slot slot = (params[op->param_count++] = parse_param(item)).slot;
        op->is_factory &= slot != BRIDGE_SLOT_TENSOR && slot != BRIDGE_SLOT_TENSORS;
    }
    return op;
}

static const bridge_op *parsed(tch_scope *s, size_t position)
{
    static bridge_op *_Atomic known[MOST_SCHEMAS];
    bridge_op *op = known[position], *none = NULL;
    if (op != NULL || !scope_check_memory(s, op = parse(operator_schemas[position])) ||
        atomic_compare_exchange_strong(&known[position], &none, op))
        return op;
    free(op);
    return none;
}

/* The first schema that is not less than the start of one. */
static size_t lower_bound(const char *start, size_t length)
{
    size_t low = 0, high = operator_schema_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strncmp(operator_schemas[middle], start, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const bridge_op *schema_find(tch_scope *s, const char *name, size_t index)
{
    const char *overload = strchr(name, '.');
    size_t length = overload != NULL && strcmp(overload, ".default") == 0
                        ? (size_t)(overload - name)
                        : strlen(name);
    /* What may follow the name sorts before any letter, digit or underscore. */
    size_t position = lower_bound(name, length) + index;
    const char *schema = position < operator_schema_count ? operator_schemas[position] : "";
    bool is_found = strncmp(schema, name, length) == 0 &&
                    (schema[length] == '(' || (schema[length] == '.' && overload == NULL));
    return is_found ? parsed(s, position) : NULL;
}
