#include "model/compiled_rules.h"

#include "base/ascii.h"
#include "base/dtypes.h"
#include "file/identify.h"

typedef struct {
    tch_scope *scope;
    compiled_rules *all;
    enum {
        ELSEWHERE,
        IN_CHECKS,   /* of the last input */
        IN_PROLOGUE, /* of run_impl, which names the inputs and defines the symbols */
        IN_BODY      /* the rest of run_impl */
    } place;
} reader;

/* ---- Words ---- */

static bool skip(const char **at, const char *text)
{
    bool is_there = strncmp(*at, text, strlen(text)) == 0;
    *at += is_there ? strlen(text) : 0;
    return is_there;
}

static bool read_number(const char **at, int64_t *number)
{
    if (**at < '0' || **at > '9')
        return false;
    *number = strtoll(*at, (char **)at, 10);
    return true;
}

static size_t find_name(const name_table *table, const char *text, size_t length)
{
    char name[64] = "";
    if (length >= sizeof name)
        return NAME_NOT_FOUND;
    memcpy(name, text, length);
    return name_find(&table->index, table->names, name);
}

/* Also makes room for the name's item in `items`, which is given by its address. */
static bool add_name(reader *r, name_table *table, const char *text, void *items, size_t item_size)
{
    const char *name = scope_printf(r->scope, "%.*s", (int)identifier_length(text), text);
    bool is_added = name != NULL && array_make_room(items, table->count, item_size) &&
                    name_append(&table->index, &table->names, table->count, name);
    table->count += is_added;
    return scope_require(r->scope, is_added, TCH_ERR_MEMORY, "out of memory");
}

static input_dimension *dimension_at(compiled_rule *rule, size_t index)
{
    if (index >= INPUT_MAX_RANK)
        return NULL;
    for (; rule->rank <= index; rule->rank++)
        rule->dimensions[rule->rank] =
            (input_dimension){.most = INT64_MAX, .fixed_stride = UNKNOWN_STRIDE};
    return &rule->dimensions[index];
}

/* Reads `x_size[1]` or `x.strides()[0]`. NULL if it is nothing of the kind. */
static input_dimension *read_access(reader *r, const char **at, size_symbol *access)
{
    static const char *const spellings[] = {"_size[", "_stride[", ".sizes()[", ".strides()["};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const char *end = strstr(*at, spellings[i]);
        size_t input =
            end != NULL ? find_name(&r->all->inputs, *at, (size_t)(end - *at)) : NAME_NOT_FOUND;
        int64_t index = 0;
        if (input != NAME_NOT_FOUND && skip(&end, spellings[i]) && read_number(&end, &index) &&
            skip(&end, "]")) {
            *at = end;
            *access = (size_symbol){.input = input, .dimension = index, .is_stride = i % 2 != 0};
            return dimension_at(&r->all->rules[input], (size_t)index);
        }
    }
    return NULL;
}

/* ---- Formulas ---- */

static size_t resolve_symbol(void *symbols, const char **text)
{
    size_t length = identifier_length(*text);
    size_t found = find_name(symbols, *text, length);
    *text += length;
    return found != NAME_NOT_FOUND ? found : NO_VARIABLE;
}

/* Respells C++ as Python, which is never longer. */
static void respell(const char *at, const char *end, char *out)
{
    static const char *const words[][2] = {
        {"static_cast<int64_t>", "int"},
        {"static_cast<double>", "float"},
        {"c10::div_floor_integer", "FloorDiv"},
        {"std::ceil", "ceiling"},
        {"std::", ""},
    };
    for (const char *start = at; at < end;) {
        size_t i = 0;
        while (i < COUNT_OF(words) && !skip(&at, words[i][0]))
            i++;
        if (i < COUNT_OF(words))
            out = stpcpy(out, words[i][1]);
        else if (*at == 'L' && at > start && at[-1] >= '0' && at[-1] <= '9')
            at += strspn(at, "L");
        else
            *out++ = *at++;
    }
    *out = '\0';
}

/* Reads up to the comma, brace or semicolon that ends it. */
static bool read_formula(reader *r, const char **at, size_formula *formula)
{
    const char *start = *at;
    for (int depth = 0; **at != '\0' && (depth > 0 || strchr(",};", **at) == NULL); ++*at)
        depth += (**at == '(') - (**at == ')');
    char *text = arena_take(r->scope, &r->all->memory, (size_t)(*at - start) + 1);
    if (text == NULL)
        return false;
    respell(start, *at, text);
    formula->text = text;
    return expression_parse(r->scope, &r->all->memory, text, resolve_symbol, &r->all->symbols,
                            &formula->value);
}

/* ---- Statements. Each function returns whether it understood its own. ---- */

static bool read_dtype(const char *at, compiled_rule *rule)
{
#define ROW(ours, python_name, their_name, size, family) [ours] = python_name "();",
    static const char *const names[] = {[TCH_DTYPE_DEFAULT] = "", DTYPES(ROW)};
#undef ROW
    size_t dtype = COUNT_OF(names) - 1;
    while (dtype > 0 && strcmp(at, names[dtype]) != 0)
        dtype--;
    rule->dtype = (tch_dtype)dtype;
    return rule->dtype != TCH_DTYPE_DEFAULT;
}

/* `4 != x_size[1]`, `4 != x_stride[0]`, `x_size[0] < 2` or `x_size[0] > 64`. */
static bool read_condition(reader *r, const char *at)
{
    int64_t number = 0;
    size_symbol access;
    bool is_fixed = read_number(&at, &number) && skip(&at, " != ");
    input_dimension *d = read_access(r, &at, &access);
    if (d == NULL)
        return false;
    if (is_fixed && access.is_stride)
        d->fixed_stride = number;
    else if (is_fixed)
        d->least = d->most = number;
    else if (access.is_stride || !(skip(&at, " < ")   ? read_number(&at, &d->least)
                                   : skip(&at, " > ") ? read_number(&at, &d->most)
                                                      : false))
        return false;
    return strcmp(at, ") {") == 0;
}

static bool read_check(reader *r, const char *at)
{
    size_t last = r->all->inputs.count - 1;
    const char *name = r->all->inputs.names[last];
    if (skip(&at, "int32_t ") && skip(&at, name)) {
        if (skip(&at, "_expected_dtype = aoti_torch_dtype_"))
            return read_dtype(at, &r->all->rules[last]);
        r->all->rules[last].is_on_cpu |= strcmp(at, "_expected_device_type = 0;") == 0;
        return true;
    }
    return !skip(&at, "if (") || strstr(at, "_expected_dtype != ") != NULL ||
           strstr(at, "_expected_device_type != ") != NULL || read_condition(r, at);
}

static bool begin_checks(reader *r, const char *name)
{
    compiled_rules *all = r->all;
    if (!add_name(r, &all->inputs, name, &all->rules, sizeof *all->rules))
        return false;
    all->rules[all->inputs.count - 1] = (compiled_rule){.is_used = true};
    r->place = IN_CHECKS;
    return true;
}

/* `s0 = x_size[1];`, or `x_size_1 = x_size[1];` and then `s0 = (-1L) + x_size_1;`. */
static bool read_symbol(reader *r, const char *name)
{
    compiled_rules *all = r->all;
    const char *at = name + identifier_length(name);
    size_symbol symbol = {0};
    if (!skip(&at, " = "))
        return false;
    input_dimension *d = read_access(r, &at, &symbol);
    if ((d == NULL && !read_formula(r, &at, &symbol.formula)) || strcmp(at, ";") != 0 ||
        !add_name(r, &all->symbols, name, &all->definitions, sizeof symbol))
        return false;
    all->definitions[all->symbols.count - 1] = symbol;
    if (d != NULL && skip(&name, all->inputs.names[symbol.input]))
        all->rules[symbol.input].is_used = true;
    else if (d != NULL)
        *(symbol.is_stride ? &d->has_free_stride : &d->has_free_size) = true;
    return true;
}

static bool read_prologue(reader *r, const char *at)
{
    if (skip(&at, "int64_t "))
        return read_symbol(r, at);
    if (skip(&at, "auto ") && strstr(at, " = std::move(inputs[") != NULL) {
        size_t input = find_name(&r->all->inputs, at, identifier_length(at));
        if (input != NAME_NOT_FOUND)
            r->all->rules[input].is_used = false; /* until the body names it */
    }
    r->place = strcmp(at, "inputs.clear();") == 0 ? IN_BODY : IN_PROLOGUE;
    return true;
}

/* `, {s0, 4L}` or `, {s0, }`. */
static bool read_formulas(reader *r, const char **at, compiled_rule *rule, bool are_strides)
{
    size_t count = 0;
    if (!skip(at, ", {"))
        return false;
    for (; !skip(at, "}"); count++) {
        input_dimension *d = dimension_at(rule, count);
        if (d == NULL || !read_formula(r, at, are_strides ? &d->stride : &d->size))
            return false;
        skip(at, ", ");
    }
    return count == rule->rank;
}

static bool read_body(reader *r, const char *at)
{
    const name_table *inputs = &r->all->inputs;
    const char *asserted = strstr(at, "assert_size_stride(");
    if (asserted != NULL) {
        skip(&asserted, "assert_size_stride(");
        size_t input = find_name(inputs, asserted, identifier_length(asserted));
        asserted += identifier_length(asserted);
        return input == NAME_NOT_FOUND ||
               (read_formulas(r, &asserted, &r->all->rules[input], false) &&
                read_formulas(r, &asserted, &r->all->rules[input], true));
    }
    while (*at != '\0') {
        size_t length = identifier_length(at);
        size_t input = length > 0 ? find_name(inputs, at, length) : NAME_NOT_FOUND;
        at += length > 0 ? length : 1;
        /* To free an input, or to return it as it is, takes no knowledge of its shape. */
        if (input != NAME_NOT_FOUND && strcmp(at, ".reset();") != 0 &&
            strcmp(at, ".release();") != 0)
            r->all->rules[input].is_used = true;
    }
    return true;
}

static bool read_line(reader *r, const char *line)
{
    const char *at = line + strspn(line, " ");
    if (*line == '}' && r->place == IN_PROLOGUE)
        return false; /* with no body, every input would seem unused */
    if (*line == '}')
        r->place = ELSEWHERE;
    if (r->place == IN_PROLOGUE)
        return read_prologue(r, at);
    if (r->place == IN_BODY)
        return read_body(r, at);
    if (strstr(at, " = ConstantHandle(input_handles[") != NULL)
        return skip(&at, "ConstantHandle ") && begin_checks(r, at);
    if (r->place == IN_CHECKS)
        return read_check(r, at);
    if (r->all->inputs.count > 0 && ascii_starts_with(line, "void ") &&
        strstr(line, "::run_impl(") != NULL)
        r->place = IN_PROLOGUE;
    return true;
}

/* ---- The whole source ---- */

/* One stride may be unstated, since it can only be the outermost. Two could be in either order. */
static bool is_complete(const compiled_rule *rule)
{
    size_t unknown_sizes = 0;
    size_t unknown_strides = 0;
    for (const input_dimension *d = rule->dimensions; d != rule->dimensions + rule->rank; d++) {
        unknown_sizes += d->least != d->most && d->size.text == NULL && !d->has_free_size;
        unknown_strides += d->most > 1 && d->fixed_stride == UNKNOWN_STRIDE &&
                           d->stride.text == NULL && !d->has_free_stride;
    }
    return rule->dtype != TCH_DTYPE_DEFAULT &&
           (!rule->is_used || (unknown_sizes == 0 && unknown_strides <= 1));
}

bool compiled_rules_read(tch_scope *s, char *source, const char *label, compiled_rules *all)
{
    reader r = {.scope = s, .all = all};
    const char *counts = strstr(source, ": AOTInductorModelBase(");
    int64_t count = -1;
    if (counts != NULL && skip(&counts, ": AOTInductorModelBase("))
        read_number(&counts, &count);
    for (char *line; (line = strsep(&source, "\n")) != NULL;) {
        if (!read_line(&r, line))
            return scope_fail(s, TCH_ERR_UNSUPPORTED,
                              "%s has a rule for its inputs that torchc cannot check: %s", label,
                              file_quote(s, line + strspn(line, " ")));
    }
    if (!scope_require(s, count == (int64_t)all->inputs.count, TCH_ERR_UNSUPPORTED,
                       "%s does not state the dtypes and shapes of its inputs: compile it with a "
                       "newer PyTorch, or with aot_inductor.debug_compile",
                       label))
        return false;
    for (size_t i = 0; i < all->inputs.count; i++) {
        if (!is_complete(&all->rules[i]))
            return scope_fail(s, TCH_ERR_UNSUPPORTED,
                              "%s does not state how the sizes and strides of input %zu depend on "
                              "each other or on other inputs: compile it with a newer PyTorch and "
                              "size_asserts on, or load the exported program instead",
                              label, i);
    }
    return true;
}

void compiled_rules_allow_size_one(compiled_rules *all)
{
    for (size_t k = 0; k < all->inputs.count; k++) {
        for (size_t i = 0; i < all->rules[k].rank; i++) {
            input_dimension *d = &all->rules[k].dimensions[i];
            d->least = d->least == 2 && d->most > 2 ? 1 : d->least;
        }
    }
}

void compiled_rules_free(compiled_rules *all)
{
    names_free(&all->inputs.index, all->inputs.names, all->inputs.count);
    names_free(&all->symbols.index, all->symbols.names, all->symbols.count);
    free(all->rules);
    free(all->definitions);
    arena_free(&all->memory);
}
