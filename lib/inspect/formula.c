#include "inspect/formula.h"

#include <torchc/value.h>

#include "graph/expression.h"

enum {
    LONGEST_TEXT = 4096 /* the work grows with the square of the length */
};

typedef struct {
    const char *text;
    const char *sign; /* of its outermost infix operator, or NULL */
} phrase;

/* A variable's index is where its name starts in the text. */
static size_t locate_symbol(void *context, const char **text)
{
    size_t offset = (size_t)(*text - (const char *)context);
    *text += identifier_length(*text);
    return offset;
}

static bool is(const char *a, const char *b)
{
    return a != NULL && strcmp(a, b) == 0;
}

/* Parentheses are left out only in a sum of products, and in a chain of sums or of products. */
static const char *as_operand(tch_scope *local, phrase x, const char *sign)
{
    bool is_bare = x.sign == NULL  ? *x.text != '-' || !is(sign, "**")
                   : is(sign, "+") ? is(x.sign, "+") || is(x.sign, "*") || is(x.sign, "//")
                                   : is(sign, "*") && is(x.sign, "*");
    return is_bare ? x.text : scope_printf(local, "(%s)", x.text);
}

static phrase join(tch_scope *local, const char *sign, const phrase *x)
{
    const char *left = as_operand(local, x[0], sign), *right = as_operand(local, x[1], sign);
    if (left == NULL || right == NULL)
        return (phrase){0};
    /* Python reads -a//b as (-a)//b, so that minus cannot become a subtraction. */
    if (is(sign, "+") && *right == '-' && !is(x[1].sign, "//") && !is(x[1].sign, "+"))
        return (phrase){scope_printf(local, "%s - %s", left, right + 1), sign};
    const char *space = strchr("*/", *sign) != NULL ? "" : " ";
    return (phrase){scope_printf(local, "%s%s%s%s%s", left, space, sign, space, right), sign};
}

static phrase apply(tch_scope *local, const arithmetic_function *function, const phrase *x)
{
    const char *spellings = arithmetic_spellings(function);
    const char *name = scope_printf(local, "%.*s", (int)strcspn(spellings, " "), spellings);
    const size_t count = arithmetic_operand_count(function);
    if (name == NULL || is(name, "_operator.pos"))
        return x[0];
    if (is(name, "_operator.neg"))
        return (phrase){scope_printf(local, x->sign != NULL ? "-(%s)" : "-%s", x->text), NULL};
    if (count == 3)
        return (phrase){scope_printf(local, "(%s if %s else %s)", x[1].text, x[0].text, x[2].text),
                        NULL};
    if (count == 1)
        return (phrase){scope_printf(local, "%s(%s)", name, x->text),
                        is(name, "not") ? name : NULL};
    if (is(name, "max") || is(name, "min"))
        return (phrase){scope_printf(local, "%s(%s, %s)", name, x[0].text, x[1].text), NULL};
    return join(local, name, x);
}

static const char *write_expression(tch_scope *local, const char *source, expression e)
{
    phrase stack[EXPRESSION_MAX_DEPTH + 1] = {{0}};
    size_t height = 0;
    for (size_t i = 0; i < e.count && scope_ok(local); i++, height++) {
        const expression_term *term = &e.terms[i];
        if (term->function != NULL) {
            height -= arithmetic_operand_count(term->function);
            stack[height] = apply(local, term->function, &stack[height]);
        } else if (term->variable != NO_VARIABLE) {
            const char *name = source + term->variable;
            stack[height] =
                (phrase){scope_printf(local, "%.*s", (int)identifier_length(name), name), NULL};
        } else {
            stack[height] =
                (phrase){tch_value_str(local, tch_value_from_scalar(local, term->number)), NULL};
        }
    }
    return stack[0].text;
}

/* The parser has no strings, so Float('1.5', precision=53) first becomes (1.5). */
static const char *unquote_floats(tch_scope *local, const char *text)
{
    char *plain = scope_reserve(local, strlen(text) + 1, 1), *end = plain;
    for (const char *at = text; plain != NULL && *at != '\0';) {
        const char *digits = text_after(at, "Float('");
        if (digits == NULL) {
            *end++ = *at++;
            continue;
        }
        size_t length = strcspn(digits, "'");
        end = mempcpy(stpcpy(end, "("), digits, length);
        at = digits + length + strcspn(digits + length, ")");
    }
    if (plain != NULL)
        *end = '\0';
    return plain;
}

const char *formula_from_sympy(tch_scope *local, const char *text)
{
    const char *source = strlen(text) <= LONGEST_TEXT ? unquote_floats(local, text) : NULL;
    arena memory = {0};
    expression e;
    if (source != NULL &&
        expression_parse(local, &memory, source, locate_symbol, (void *)source, &e))
        text = write_expression(local, source, e);
    arena_free(&memory);
    return scope_ok(local) ? text : NULL;
}
