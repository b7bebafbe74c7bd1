#include "graph/expression.h"

#include <locale.h>
#include <math.h>

#include "base/ascii.h"
#include "base/names.h"

typedef struct {
    tch_scope *scope;
    const char *at;
    expression_resolver *resolve;
    void *context;
    expression_term *terms;
    size_t count;
    size_t nesting, pending; /* of calls to parse(), and of values that await their function */
} parser;

/* Python's precedence, loosest first. */
typedef enum {
    CONDITIONAL,
    DISJUNCTION,
    CONJUNCTION,
    NEGATION,
    COMPARISON,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    SHIFT,
    SUM,
    PRODUCT,
    SIGN,
    POWER
} precedence;

/* A sign comes before any shorter one that it starts with. */
static const struct {
    const char *sign;
    precedence level;
} infixes[] = {
    {"if", CONDITIONAL}, {"or", DISJUNCTION}, {"and", CONJUNCTION}, {"<<", SHIFT},
    {">>", SHIFT},       {"==", COMPARISON},  {"!=", COMPARISON},   {"<=", COMPARISON},
    {">=", COMPARISON},  {"<", COMPARISON},   {">", COMPARISON},    {"|", BIT_OR},
    {"^", BIT_XOR},      {"&", BIT_AND},      {"+", SUM},           {"-", SUM},
    {"**", POWER},       {"*", PRODUCT},      {"//", PRODUCT},      {"/", PRODUCT},
    {"%", PRODUCT},
};

static bool parse(parser *p, precedence loosest);

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

size_t identifier_length(const char *text)
{
    size_t length = 0;
    while (text[length] == '_' || (unsigned char)text[length] >= 0x80 ||
           (ascii_lower(text[length]) >= 'a' && ascii_lower(text[length]) <= 'z') ||
           (length > 0 && is_digit(text[length])))
        length++;
    return length;
}

static bool is_at(parser *p, const char *token)
{
    p->at += strspn(p->at, " \t\n");
    size_t length = strlen(token);
    bool is_word = identifier_length(token) == length;
    return strncmp(p->at, token, length) == 0 && (!is_word || identifier_length(p->at) == length);
}

static bool accept(parser *p, const char *token)
{
    bool is_there = is_at(p, token);
    p->at += is_there ? strlen(token) : 0;
    return is_there;
}

static bool emit(parser *p, expression_term term)
{
    p->pending += 1 - (term.function != NULL ? arithmetic_operand_count(term.function) : 0);
    if (p->pending > EXPRESSION_MAX_DEPTH ||
        !scope_require(p->scope, array_make_room(&p->terms, p->count, sizeof term), TCH_ERR_MEMORY,
                       "out of memory"))
        return false;
    p->terms[p->count++] = term;
    return true;
}

static bool emit_number(parser *p, tch_scalar number)
{
    return emit(p, (expression_term){NULL, NO_VARIABLE, number});
}

static bool emit_function(parser *p, const char *name)
{
    return emit(p, (expression_term){.function = arithmetic_find(name, strlen(name))});
}

static bool parse_number(parser *p)
{
    int64_t whole = 0;
    bool fits = true;
    const char *end = p->at;
    for (; is_digit(*end); end++)
        fits = fits && !__builtin_mul_overflow(whole, 10, &whole) &&
               !__builtin_add_overflow(whole, *end - '0', &whole);
    if (fits && *end != '.' && *end != 'e') {
        p->at = end;
        return emit_number(p, TCH_INT(whole));
    }
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!scope_check_memory(p->scope, c_locale))
        return false;
    double real = strtod_l(p->at, (char **)&p->at, c_locale);
    freelocale(c_locale);
    return emit_number(p, TCH_FLOAT(real));
}

static bool parse_variable(parser *p)
{
    size_t variable = identifier_length(p->at) > 0 ? p->resolve(p->context, &p->at) : NO_VARIABLE;
    return variable != NO_VARIABLE && emit(p, (expression_term){.variable = variable});
}

static bool parse_call(parser *p, const arithmetic_function *function)
{
    expression_term call = {.function = function};
    bool folds = arithmetic_is_associative(function);
    size_t count = 0;
    do {
        if (!parse(p, CONDITIONAL) || (++count > 1 && folds && !emit(p, call)))
            return false;
    } while (accept(p, ","));
    return accept(p, ")") &&
           (folds || (count == arithmetic_operand_count(function) && emit(p, call)));
}

static bool parse_name(parser *p)
{
    /* SymPy's assumptions follow a symbol's name. */
    if (accept(p, "Symbol('")) {
        bool is_known = parse_variable(p) && accept(p, "'");
        p->at += strcspn(p->at, "()");
        return is_known && accept(p, ")");
    }
    size_t length = identifier_length(p->at);
    while (length > 0 && p->at[length] == '.')
        length += 1 + identifier_length(p->at + length + 1);
    const arithmetic_function *function =
        p->at[length] == '(' ? arithmetic_find(p->at, length) : NULL;
    if (function == NULL)
        return parse_variable(p);
    p->at += length + 1;
    return parse_call(p, function);
}

static bool parse_operand(parser *p)
{
    if (accept(p, "("))
        return parse(p, CONDITIONAL) && accept(p, ")");
    if (accept(p, "not"))
        return parse(p, NEGATION) && emit_function(p, "not");
    if (accept(p, "-"))
        return parse(p, SIGN) && emit_function(p, "_operator.neg");
    if (accept(p, "+"))
        return parse(p, SIGN);
    if (accept(p, "True"))
        return emit_number(p, TCH_BOOL(true));
    if (accept(p, "False"))
        return emit_number(p, TCH_BOOL(false));
    if (accept(p, "inf") || accept(p, "math.inf"))
        return emit_number(p, TCH_FLOAT(INFINITY));
    return is_digit(*p->at) ? parse_number(p) : parse_name(p);
}

static void reverse(expression_term *first, expression_term *end)
{
    for (; end - first > 1; first++) {
        expression_term kept = *first;
        *first = *--end;
        *end = kept;
    }
}

/* In "a if condition else b", the terms of `a` start at `first`. The condition goes before them. */
static bool parse_conditional(parser *p, size_t first)
{
    size_t middle = p->count;
    if (!parse(p, DISJUNCTION))
        return false;
    reverse(p->terms + first, p->terms + middle);
    reverse(p->terms + middle, p->terms + p->count);
    reverse(p->terms + first, p->terms + p->count);
    return accept(p, "else") && parse(p, CONDITIONAL) && emit_function(p, "if");
}

static size_t next_infix(parser *p)
{
    size_t i = 0;
    while (i < COUNT_OF(infixes) && !is_at(p, infixes[i].sign))
        i++;
    return i;
}

/* PyTorch writes no chain such as "a < b < c", and reading it as C does would be wrong. */
static bool parse_infixes(parser *p, size_t first, precedence loosest)
{
    bool has_compared = false;
    for (size_t i; (i = next_infix(p)) < COUNT_OF(infixes) && infixes[i].level >= loosest;) {
        precedence level = infixes[i].level;
        accept(p, infixes[i].sign);
        if (level == CONDITIONAL)
            return parse_conditional(p, first);
        if ((level == COMPARISON && has_compared) || !parse(p, level == POWER ? SIGN : level + 1) ||
            !emit_function(p, infixes[i].sign))
            return false;
        has_compared = level == COMPARISON;
    }
    return true;
}

static bool parse(parser *p, precedence loosest)
{
    size_t first = p->count;
    bool is_parsed = ++p->nesting <= EXPRESSION_MAX_DEPTH && parse_operand(p) &&
                     parse_infixes(p, first, loosest);
    p->nesting--;
    return is_parsed;
}

bool expression_parse(tch_scope *s, arena *memory, const char *text, expression_resolver *resolve,
                      void *context, expression *parsed)
{
    parser p = {s, text, resolve, context, .terms = NULL};
    bool is_whole = parse(&p, CONDITIONAL) && *p.at == '\0';
    parsed->terms = is_whole ? arena_copy(s, memory, p.terms, p.count * sizeof *p.terms) : NULL;
    parsed->count = p.count;
    free(p.terms);
    return parsed->terms != NULL;
}

tch_scalar expression_evaluate(expression e, const tch_scalar *variables)
{
    tch_scalar stack[EXPRESSION_MAX_DEPTH + 1];
    stack[0] = TCH_NONE;
    size_t height = 0;
    for (const expression_term *term = e.terms; term != e.terms + e.count; term++, height++) {
        if (term->function != NULL) {
            height -= arithmetic_operand_count(term->function);
            stack[height] = arithmetic_apply(term->function, &stack[height]);
        } else {
            stack[height] =
                term->variable != NO_VARIABLE ? variables[term->variable] : term->number;
        }
    }
    return stack[0];
}
