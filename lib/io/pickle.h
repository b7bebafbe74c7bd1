/* Python's pickles, as a graph of plain data. Nothing is imported or called: what would have been a
 * call is an object that remembers its arguments. */
#ifndef IO_PICKLE_H
#define IO_PICKLE_H

#include "io/archive.h"

/* Named as in Python's pickletools. */
typedef enum {
    PICKLE_MARK = '(',
    PICKLE_EMPTY_TUPLE = ')',
    PICKLE_STOP = '.',
    PICKLE_POP = '0',
    PICKLE_POP_MARK = '1',
    PICKLE_DUP = '2',
    PICKLE_BINBYTES = 'B',
    PICKLE_SHORT_BINBYTES = 'C',
    PICKLE_BINFLOAT = 'G',
    PICKLE_INT = 'I',
    PICKLE_BININT = 'J',
    PICKLE_BININT1 = 'K',
    PICKLE_LONG = 'L',
    PICKLE_BININT2 = 'M',
    PICKLE_NONE = 'N',
    PICKLE_BINPERSID = 'Q',
    PICKLE_REDUCE = 'R',
    PICKLE_BINSTRING = 'T',
    PICKLE_SHORT_BINSTRING = 'U',
    PICKLE_BINUNICODE = 'X',
    PICKLE_EMPTY_LIST = ']',
    PICKLE_APPEND = 'a',
    PICKLE_BUILD = 'b',
    PICKLE_GLOBAL = 'c',
    PICKLE_APPENDS = 'e',
    PICKLE_BINGET = 'h',
    PICKLE_LONG_BINGET = 'j',
    PICKLE_OBJ = 'o',
    PICKLE_BINPUT = 'q',
    PICKLE_LONG_BINPUT = 'r',
    PICKLE_SETITEM = 's',
    PICKLE_TUPLE = 't',
    PICKLE_SETITEMS = 'u',
    PICKLE_EMPTY_DICT = '}',
    PICKLE_PROTO = 0x80,
    PICKLE_NEWOBJ = 0x81,
    PICKLE_EXT1 = 0x82,
    PICKLE_EXT2 = 0x83,
    PICKLE_EXT4 = 0x84,
    PICKLE_TUPLE1 = 0x85,
    PICKLE_TUPLE2 = 0x86,
    PICKLE_TUPLE3 = 0x87,
    PICKLE_NEWTRUE = 0x88,
    PICKLE_NEWFALSE = 0x89,
    PICKLE_LONG1 = 0x8a,
    PICKLE_LONG4 = 0x8b,
    PICKLE_SHORT_BINUNICODE = 0x8c,
    PICKLE_BINUNICODE8 = 0x8d,
    PICKLE_BINBYTES8 = 0x8e,
    PICKLE_EMPTY_SET = 0x8f,
    PICKLE_ADDITEMS = 0x90,
    PICKLE_FROZENSET = 0x91,
    PICKLE_NEWOBJ_EX = 0x92,
    PICKLE_STACK_GLOBAL = 0x93,
    PICKLE_MEMOIZE = 0x94,
    PICKLE_FRAME = 0x95,
    PICKLE_BYTEARRAY8 = 0x96
} pickle_opcode;

typedef enum {
    NODE_NONE,
    NODE_BOOL,    /* integer */
    NODE_INT,     /* integer */
    NODE_UINT,    /* integer: the bits of one from 2^63 to 2^64 - 1 */
    NODE_BIG_INT, /* any other that an int64_t cannot hold; its value is not kept */
    NODE_FLOAT,   /* real */
    NODE_STRING,  /* text */
    NODE_BYTES,   /* text */
    NODE_GLOBAL,  /* text, ending in a NUL: such as "collections.OrderedDict" */
    /* These have items: */
    NODE_TUPLE,
    NODE_LIST,      /* or a set */
    NODE_DICT,      /* keys and values in turn */
    NODE_OBJECT,    /* its parts, each of which may be NULL */
    NODE_PERSISTENT /* its id */
} node_kind;

enum {
    PART_CALLABLE,
    PART_ARGUMENTS,
    PART_STATE,
    PART_LIST, /* what was appended to it */
    PART_DICT, /* what was assigned to its keys */
    PART_COUNT
};

typedef struct pickle_node {
    uint8_t kind;
    bool is_entered; /* for whoever walks the graph, which may have cycles */
    uint32_t count;  /* of bytes or items */
    union {
        int64_t integer;
        double real;
        const char *text;
        struct pickle_node **items;
    };
} pickle_node;

/* Starts as {a, data, size}. The nodes point into `data`, and live until arena_free(&nodes). */
typedef struct {
    archive *file;
    const uint8_t *data;
    size_t size, position;
    arena nodes;
    pickle_node persistent; /* a list of every persistent node so far */
} pickle;

/* The next pickle's object, or NULL after failing. */
pickle_node *pickle_next(pickle *p);

/* ---- Looking at nodes. Each takes NULL, and any kind of node. ---- */

static inline bool node_is(const pickle_node *node, node_kind kind)
{
    return node != NULL && node->kind == kind;
}

static inline bool node_is_sequence(const pickle_node *node)
{
    return node_is(node, NODE_TUPLE) || node_is(node, NODE_LIST);
}

static inline bool node_is_true(const pickle_node *node)
{
    return (node_is(node, NODE_BOOL) || node_is(node, NODE_INT)) && node->integer != 0;
}

static inline pickle_node *node_item(const pickle_node *sequence, size_t index)
{
    return sequence != NULL && node_is_sequence(sequence) && index < sequence->count
               ? sequence->items[index]
               : NULL;
}

static inline pickle_node *node_part(const pickle_node *object, size_t part)
{
    return node_is(object, NODE_OBJECT) ? object->items[part] : NULL;
}

static inline pickle_node *node_argument(const pickle_node *object, size_t index)
{
    return node_item(node_part(object, PART_ARGUMENTS), index);
}

/* True if the node is a string or a global with this text. */
bool node_spells(const pickle_node *node, const char *text);

/* A global's name, or that of an object's class or function. "" if it has none. */
const char *node_name(const pickle_node *node);

/* The dict that a node is, or that was assigned to its keys. */
pickle_node *node_dict(pickle_node *node);

/* Gives entry `i` of a dict or an OrderedDict. False past the last. */
bool node_entry(pickle_node *mapping, size_t i, pickle_node **key, pickle_node **value);

/* Searches a dict for a string. */
pickle_node *node_lookup(pickle_node *dict, const char *key);

/* From a sequence or a torch.Size. False unless it has only integers, and at most `room`. */
bool node_ints(const pickle_node *node, int64_t *out, size_t room, size_t *count);

#endif
