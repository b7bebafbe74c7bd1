/* What the files of this folder share. */
#ifndef SCOPE_INTERNAL_H
#define SCOPE_INTERNAL_H

#include "scope/scope.h"

/* Starts libtorch if need be, and fails the scope if it cannot be used. */
void scope_start_library(tch_scope *root);

/* Gives `to` the error of `from`, unless its own came first. */
void scope_pass_error(const tch_scope *from, tch_scope *to);

void scope_release_results(tch_scope *s);
void scope_free_blocks(scope_block **blocks);

#endif
