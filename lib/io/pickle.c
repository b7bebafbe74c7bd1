/* The stack machine that a pickle is a program for, with the instructions of protocols 1 to 5. */
#include "io/pickle.h"

#include <endian.h>
#include <errno.h>

enum {
    MAX_INSTRUCTIONS = 1 << 25, /* enough for a million tensors */
    MAX_LINE_BYTES = 1024,
    NEWEST_PROTOCOL = 5,
    TO_MARK = UINT8_MAX
};

typedef struct {
    pickle *in;
    tch_scope *scope;
    pickle_node **stack; /* a mark is NULL */
    size_t depth, deepest;
    pickle_node **memo;
    size_t memo_count;
} machine;

typedef struct instruction instruction;

typedef struct {
    const instruction *instruction;
    uint64_t number;        /* the number that follows the opcode */
    pickle_node **operands; /* taken off the stack; valid until the next push */
    size_t count;
} step;

struct instruction {
    bool (*run)(machine *m, const step *now); /* false, failed or not, if it makes no sense */
    uint8_t number_bytes;
    uint8_t operands; /* or TO_MARK */
    node_kind kind;
};

/* The pickles of torch.save's older format are the start of the file, and have no stated length. */
static bool fetch(const pickle *in, size_t count)
{
    const archive *a = in->file;
    return in->data != a->source.data ||
           source_fetch(a->scope, &a->source, a->label, in->position + count);
}

static const char *take_bytes(machine *m, uint64_t count)
{
    pickle *in = m->in;
    if (!archive_require(in->file, count <= in->size - in->position,
                         "is cut short in its pickle") ||
        !fetch(in, count))
        return NULL;
    in->position += count;
    return (const char *)in->data + in->position - count;
}

static bool take_line(machine *m, pickle_node *line)
{
    if (!fetch(m->in, MAX_LINE_BYTES))
        return false;
    const uint8_t *start = m->in->data + m->in->position;
    size_t left = m->in->size - m->in->position;
    const uint8_t *end = memchr(start, '\n', left < MAX_LINE_BYTES ? left : MAX_LINE_BYTES);
    if (end == NULL && left >= MAX_LINE_BYTES)
        return false;
    size_t length = end != NULL ? (size_t)(end - start) : left;
    *line =
        (pickle_node){NODE_STRING, .count = (uint32_t)length, .text = take_bytes(m, length + 1)};
    return line->text != NULL;
}

static bool push(machine *m, pickle_node *node)
{
    if (m->depth == m->deepest) {
        if (!scope_require(m->scope, array_make_room(&m->stack, m->depth, sizeof(void *)),
                           TCH_ERR_MEMORY, "out of memory"))
            return false;
        m->deepest++;
    }
    m->stack[m->depth++] = node;
    return true;
}

static bool push_new(machine *m, pickle_node node)
{
    pickle_node *kept = arena_copy(m->scope, &m->in->nodes, &node, sizeof node);
    return kept != NULL && push(m, kept);
}

static pickle_node *top(const machine *m)
{
    return m->depth > 0 ? m->stack[m->depth - 1] : NULL;
}

/* The room in a list or dict of this many items. */
static size_t capacity_for(size_t count)
{
    return count > 1 ? (size_t)2 << (63 - __builtin_clzll(count - 1)) : count;
}

static bool extend(machine *m, pickle_node *list, pickle_node *const *items, size_t count)
{
    size_t total = list->count + count;
    if (total > capacity_for(list->count)) {
        size_t capacity = list->kind == NODE_TUPLE ? total : capacity_for(total);
        pickle_node **grown = arena_take(m->scope, &m->in->nodes, capacity * sizeof(void *));
        if (grown == NULL)
            return false;
        for (size_t i = 0; i < list->count; i++)
            grown[i] = list->items[i];
        list->items = grown;
    }
    for (size_t i = 0; i < count; i++)
        list->items[list->count++] = items[i];
    return true;
}

/* ---- The instructions ---- */

static bool ignore(machine *m, const step *now)
{
    (void)m, (void)now;
    return true;
}

static bool check_protocol(machine *m, const step *now)
{
    return archive_require(m->in->file, now->number <= NEWEST_PROTOCOL,
                           "uses pickle protocol %d, and only 1 to %d are known", (int)now->number,
                           NEWEST_PROTOCOL);
}

static bool push_mark(machine *m, const step *now)
{
    (void)now;
    return push(m, NULL);
}

static bool duplicate(machine *m, const step *now)
{
    (void)now;
    return top(m) != NULL && push(m, top(m));
}

static bool push_true(machine *m, const step *now)
{
    (void)now;
    return push_new(m, (pickle_node){NODE_BOOL, .integer = 1});
}

static bool push_number(machine *m, const step *now)
{
    pickle_node node = {now->instruction->kind, .integer = (int32_t)now->number};
    if (node.kind == NODE_FLOAT) /* the one number that is big-endian */
        node.integer = (int64_t)__builtin_bswap64(now->number);
    return push_new(m, node);
}

static pickle_node unsigned_node(uint64_t n)
{
    return (pickle_node){n > INT64_MAX ? NODE_UINT : NODE_INT, .integer = (int64_t)n};
}

/* Protocol 1 writes a bool, and an integer of over 32 bits, as a line of text. */
static bool push_decimal(machine *m, const step *now)
{
    (void)now;
    pickle_node line;
    char digits[MAX_LINE_BYTES] = {0};
    if (!take_line(m, &line))
        return false;
    memcpy(digits, line.text, line.count);
    errno = 0;
    pickle_node node = *digits == '-'
                           ? (pickle_node){NODE_INT, .integer = strtoll(digits, NULL, 10)}
                           : unsigned_node(strtoull(digits, NULL, 10));
    if (errno == ERANGE)
        node.kind = NODE_BIG_INT;
    else if (node_spells(&line, "00") || node_spells(&line, "01"))
        node.kind = NODE_BOOL;
    return push_new(m, node);
}

/* From little-endian two's complement, in as few bytes as hold it. */
static pickle_node integer_node(const char *bytes, size_t count)
{
    bool is_negative = count > 0 && (bytes[count - 1] & 0x80) != 0;
    uint64_t bits = is_negative ? UINT64_MAX : 0;
    if (count == sizeof bits + 1 && bytes[sizeof bits] == 0)
        count--;
    if (count > sizeof bits)
        return (pickle_node){.kind = NODE_BIG_INT};
    memcpy(&bits, bytes, count);
    return is_negative ? (pickle_node){NODE_INT, .integer = (int64_t)le64toh(bits)}
                       : unsigned_node(le64toh(bits));
}

static bool push_text(machine *m, const step *now)
{
    pickle_node node = {now->instruction->kind, .count = (uint32_t)now->number,
                        .text = take_bytes(m, now->number)};
    if (node.text == NULL ||
        !archive_require(m->in->file, now->number <= UINT32_MAX,
                         "has a string or a NumPy array of over 4 GiB, the limit"))
        return false;
    return push_new(m, node.kind == NODE_BIG_INT ? integer_node(node.text, node.count) : node);
}

static bool push_name(machine *m, const pickle_node *module, const pickle_node *name)
{
    if (!node_is(module, NODE_STRING) || !node_is(name, NODE_STRING) ||
        (size_t)module->count + name->count > MAX_LINE_BYTES)
        return false;
    uint32_t length = module->count + 1 + name->count;
    char *text = arena_take(m->scope, &m->in->nodes, length + 1);
    if (text == NULL)
        return false;
    memcpy(text, module->text, module->count);
    text[module->count] = '.';
    memcpy(text + module->count + 1, name->text, name->count);
    return push_new(m, (pickle_node){NODE_GLOBAL, .count = length, .text = text});
}

static bool push_global(machine *m, const step *now)
{
    if (now->count > 0)
        return push_name(m, now->operands[0], now->operands[1]);
    pickle_node module;
    pickle_node name;
    return take_line(m, &module) && take_line(m, &name) && push_name(m, &module, &name);
}

/* A global by a number that only the writer's process knew. */
static bool push_extension(machine *m, const step *now)
{
    (void)now;
    return push_new(m, (pickle_node){NODE_GLOBAL, .text = ""});
}

static bool push_container(machine *m, const step *now)
{
    pickle_node node = {.kind = now->instruction->kind};
    return extend(m, &node, now->operands, now->count) && push_new(m, node);
}

static bool push_persistent(machine *m, const step *now)
{
    return push_container(m, now) && extend(m, &m->in->persistent, &m->stack[m->depth - 1], 1);
}

/* Protocol 1 makes an instance by _reconstructor(class, base class, the base's dict or list). */
static void take_class_from_arguments(pickle_node *parts[PART_COUNT])
{
    pickle_node *content = node_item(parts[PART_ARGUMENTS], 2);
    parts[PART_CALLABLE] = node_item(parts[PART_ARGUMENTS], 0);
    parts[PART_ARGUMENTS] = NULL;
    if (node_is(content, NODE_DICT) || node_is(content, NODE_LIST))
        parts[content->kind == NODE_DICT ? PART_DICT : PART_LIST] = content;
}

static bool push_object(machine *m, const step *now)
{
    pickle_node *parts[PART_COUNT] = {now->count > 0 ? now->operands[0] : NULL};
    if (now->instruction->operands != TO_MARK)
        parts[PART_ARGUMENTS] = now->operands[1];
    if (node_spells(parts[PART_CALLABLE], "copy_reg._reconstructor"))
        take_class_from_arguments(parts);
    pickle_node **kept = arena_copy(m->scope, &m->in->nodes, parts, sizeof parts);
    return kept != NULL &&
           push_new(m, (pickle_node){NODE_OBJECT, .count = PART_COUNT, .items = kept});
}

static bool add_items(machine *m, const step *now)
{
    node_kind kind = now->instruction->kind;
    pickle_node *target = top(m);
    if (node_is(target, NODE_OBJECT)) {
        pickle_node **part = &target->items[kind == NODE_DICT ? PART_DICT : PART_LIST];
        if (*part == NULL)
            *part =
                arena_copy(m->scope, &m->in->nodes, &(pickle_node){.kind = kind}, sizeof **part);
        target = *part;
    }
    return node_is(target, kind) && (kind != NODE_DICT || now->count % 2 == 0) &&
           extend(m, target, now->operands, now->count);
}

static bool set_state(machine *m, const step *now)
{
    if (!node_is(top(m), NODE_OBJECT))
        return false;
    top(m)->items[PART_STATE] = now->operands[0];
    return true;
}

static bool remember(machine *m, const step *now)
{
    size_t key = now->instruction->number_bytes > 0 ? now->number : m->memo_count;
    /* Writers count up from 0 or 1, so a key says how much of the pickle must lie before it. */
    if (top(m) == NULL || key > m->in->position || key > MAX_INSTRUCTIONS)
        return false;
    for (; m->memo_count <= key; m->memo[m->memo_count++] = NULL) {
        if (!scope_require(m->scope, array_make_room(&m->memo, m->memo_count, sizeof(void *)),
                           TCH_ERR_MEMORY, "out of memory"))
            return false;
    }
    m->memo[key] = top(m);
    return true;
}

static bool recall(machine *m, const step *now)
{
    return now->number < m->memo_count && m->memo[now->number] != NULL &&
           push(m, m->memo[now->number]);
}

static const instruction instructions[UINT8_MAX + 1] = {
    [PICKLE_PROTO] = {check_protocol, .number_bytes = 1},
    [PICKLE_FRAME] = {ignore, .number_bytes = 8},
    [PICKLE_MARK] = {push_mark, .operands = 0},
    [PICKLE_POP] = {ignore, .operands = 1},
    [PICKLE_POP_MARK] = {ignore, .operands = TO_MARK},
    [PICKLE_DUP] = {duplicate, .operands = 0},

    [PICKLE_NONE] = {push_number, .kind = NODE_NONE},
    [PICKLE_NEWFALSE] = {push_number, .kind = NODE_BOOL},
    [PICKLE_NEWTRUE] = {push_true, .kind = NODE_BOOL},
    [PICKLE_INT] = {push_decimal, .kind = NODE_INT},
    [PICKLE_LONG] = {push_decimal, .kind = NODE_INT},
    [PICKLE_BININT1] = {push_number, 1, .kind = NODE_INT},
    [PICKLE_BININT2] = {push_number, 2, .kind = NODE_INT},
    [PICKLE_BININT] = {push_number, 4, .kind = NODE_INT},
    [PICKLE_BINFLOAT] = {push_number, 8, .kind = NODE_FLOAT},
    [PICKLE_LONG1] = {push_text, 1, .kind = NODE_BIG_INT},
    [PICKLE_LONG4] = {push_text, 4, .kind = NODE_BIG_INT},

    [PICKLE_SHORT_BINUNICODE] = {push_text, 1, .kind = NODE_STRING},
    [PICKLE_BINUNICODE] = {push_text, 4, .kind = NODE_STRING},
    [PICKLE_BINUNICODE8] = {push_text, 8, .kind = NODE_STRING},
    [PICKLE_SHORT_BINSTRING] = {push_text, 1, .kind = NODE_STRING},
    [PICKLE_BINSTRING] = {push_text, 4, .kind = NODE_STRING},
    [PICKLE_SHORT_BINBYTES] = {push_text, 1, .kind = NODE_BYTES},
    [PICKLE_BINBYTES] = {push_text, 4, .kind = NODE_BYTES},
    [PICKLE_BINBYTES8] = {push_text, 8, .kind = NODE_BYTES},
    [PICKLE_BYTEARRAY8] = {push_text, 8, .kind = NODE_BYTES},

    [PICKLE_EMPTY_TUPLE] = {push_container, 0, 0, NODE_TUPLE},
    [PICKLE_TUPLE1] = {push_container, 0, 1, NODE_TUPLE},
    [PICKLE_TUPLE2] = {push_container, 0, 2, NODE_TUPLE},
    [PICKLE_TUPLE3] = {push_container, 0, 3, NODE_TUPLE},
    [PICKLE_TUPLE] = {push_container, 0, TO_MARK, NODE_TUPLE},
    [PICKLE_FROZENSET] = {push_container, 0, TO_MARK, NODE_TUPLE},
    [PICKLE_EMPTY_LIST] = {push_container, 0, 0, NODE_LIST},
    [PICKLE_EMPTY_SET] = {push_container, 0, 0, NODE_LIST},
    [PICKLE_EMPTY_DICT] = {push_container, 0, 0, NODE_DICT},
    [PICKLE_APPEND] = {add_items, 0, 1, NODE_LIST},
    [PICKLE_APPENDS] = {add_items, 0, TO_MARK, NODE_LIST},
    [PICKLE_ADDITEMS] = {add_items, 0, TO_MARK, NODE_LIST},
    [PICKLE_SETITEM] = {add_items, 0, 2, NODE_DICT},
    [PICKLE_SETITEMS] = {add_items, 0, TO_MARK, NODE_DICT},

    [PICKLE_GLOBAL] = {push_global, .operands = 0},
    [PICKLE_STACK_GLOBAL] = {push_global, .operands = 2},
    [PICKLE_EXT1] = {push_extension, .number_bytes = 1},
    [PICKLE_EXT2] = {push_extension, .number_bytes = 2},
    [PICKLE_EXT4] = {push_extension, .number_bytes = 4},
    [PICKLE_REDUCE] = {push_object, .operands = 2},
    [PICKLE_NEWOBJ] = {push_object, .operands = 2},
    [PICKLE_NEWOBJ_EX] = {push_object, .operands = 3},
    [PICKLE_OBJ] = {push_object, .operands = TO_MARK},
    [PICKLE_BUILD] = {set_state, .operands = 1},
    [PICKLE_BINPERSID] = {push_persistent, 0, 1, NODE_PERSISTENT},

    [PICKLE_MEMOIZE] = {remember, .number_bytes = 0},
    [PICKLE_BINPUT] = {remember, .number_bytes = 1},
    [PICKLE_LONG_BINPUT] = {remember, .number_bytes = 4},
    [PICKLE_BINGET] = {recall, .number_bytes = 1},
    [PICKLE_LONG_BINGET] = {recall, .number_bytes = 4},
};

/* ---- Running ---- */

static bool pop_operands(machine *m, step *now)
{
    size_t wanted = now->instruction->operands;
    bool is_to_mark = wanted == TO_MARK;
    for (; (is_to_mark || now->count < wanted) && top(m) != NULL; now->count++)
        now->operands = &m->stack[--m->depth];
    if (!is_to_mark || m->depth == 0)
        return !is_to_mark && now->count == wanted;
    m->depth--;
    return true;
}

static bool run_instruction(machine *m, uint8_t opcode)
{
    step now = {.instruction = &instructions[opcode]};
    const char *bytes = take_bytes(m, now.instruction->number_bytes);
    for (size_t i = 0; bytes != NULL && i < now.instruction->number_bytes; i++)
        now.number |= (uint64_t)(uint8_t)bytes[i] << (8 * i);
    return bytes != NULL && now.instruction->run != NULL && pop_operands(m, &now) &&
           now.instruction->run(m, &now);
}

static pickle_node *run(machine *m)
{
    archive *a = m->in->file;
    for (size_t done = 0; done < MAX_INSTRUCTIONS; done++) {
        size_t start = m->in->position;
        const char *opcode = take_bytes(m, 1);
        if (opcode == NULL)
            return NULL;
        if (*opcode == PICKLE_STOP && top(m) != NULL)
            return top(m);
        if (!archive_require(a, run_instruction(m, (uint8_t)*opcode),
                             "is damaged, or in pickle protocol 0, which torch.load cannot read "
                             "either: instruction 0x%02x at byte %zu of its pickle makes no sense",
                             (uint8_t)*opcode, start))
            return NULL;
    }
    (void)archive_fail(a, "has a pickle of over %d instructions, the limit", MAX_INSTRUCTIONS);
    return NULL;
}

pickle_node *pickle_next(pickle *p)
{
    machine m = {.in = p, .scope = p->file->scope};
    p->persistent.kind = NODE_LIST;
    pickle_node *result = scope_ok(m.scope) ? run(&m) : NULL;
    free(m.stack);
    free(m.memo);
    return result;
}
