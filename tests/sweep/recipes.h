/* Arguments that functions accept, so that a bad one among them gets past the first check.
 *
 * Settings are `KEY=SCRIPT`, with spaces between them. A key is a parameter's name, a type in angle
 * brackets, or both; several may share a script, with commas between them. */
#ifndef SWEEP_RECIPES_H
#define SWEEP_RECIPES_H

typedef struct {
    const char *names; /* shell patterns; NULL ends a table */
    const char *settings;
} recipe;

/* Each that matches a function's name is tried, and with each variation, until one works. */
extern const recipe recipes[];
extern const char *const variations[];

/* For what neither a recipe nor a schema's default settles. */
extern const char usual_settings[];

/* By the name of a handle's type, scripts that use one as `it`. */
extern const recipe uses[];

/* Patterns of functions: those that need a GPU, say, and those that ignore a scope's error. */
extern const char never_valid[];
extern const char works_in_any_scope[];

/* Patterns of FUNCTION.MEMBER, for members of options that the function does not read. */
extern const char ignored_members[];

#endif
