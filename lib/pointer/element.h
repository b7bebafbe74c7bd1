/* Element types, and running their callbacks over arrays. */
#ifndef POINTER_ELEMENT_H
#define POINTER_ELEMENT_H

#include <torchc/element.h>

#include "scope/scope.h"

struct tch_element {
    handle_header header;
    const char *name;
    size_t size;
    tch_dtype dtype;             /* TCH_DTYPE_DEFAULT unless a tensor can hold it */
    tch_element_options options; /* with its own copy of the members */
};

extern const handle_class element_class;

#define ELEMENT_STATIC(name, type, ...)                                                       \
    {                                                                                         \
        HANDLE_STATIC(HANDLE_ELEMENT, &element_class), name, sizeof(type), TCH_DTYPE_DEFAULT, \
        {                                                                                     \
            .alignment = _Alignof(type), __VA_ARGS__                                          \
        }                                                                                     \
    }

/* Whether its bytes are all there is to it. */
static inline bool element_is_plain(const tch_element *element)
{
    return element->options.copy == NULL;
}

bool element_check_plain(tch_scope *s, const tch_element *element);

/* Zeroes and prepares them. After a failure, none is left prepared. */
bool element_init_all(tch_scope *s, const tch_element *element, char *items, size_t count);

void element_destroy_all(const tch_element *element, char *items, size_t count);

/* The two ranges may overlap. */
bool element_copy_all(tch_scope *s, const tch_element *element, const char *from, char *to,
                      size_t count);

#endif
