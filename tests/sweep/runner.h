/* Runs many small steps in one process, and forks again only after one has crashed or hung. */
#ifndef SWEEP_RUNNER_H
#define SWEEP_RUNNER_H

#include "api.h"

/* What is kept of an item across a crash. It starts as zeros. */
typedef struct {
    size_t choice, ends[4];
    uint64_t answer;
    bool has_answer;
} item_notes;

typedef struct {
    size_t item_count;
    /* For the patterns on the command line. */
    const char *(*name)(size_t item);
    /* An item takes the same steps each time, and is run again after a crash. */
    void (*run)(size_t item, item_notes *notes);
    /* Items are reported in groups: those of the API, then one more. */
    size_t (*group)(size_t item);
    const char *last_group;
} test_plan;

/* Reads api.json, and moves to a temporary folder that has `corpus` and the fixtures' files. */
void runner_start(int argc, char **argv);

/* Speaks the Test Anything Protocol, and returns an exit status. */
int runner_run(const test_plan *plan);

/* False if the step has been tried before a crash, and must be skipped. */
bool step_begin(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Counted from 1 within the item. */
size_t step_number(void);

/* Returns false. */
bool step_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Shown only with -v. */
void step_note(const char *text);

/* A scope for scripts. Closing it fails the step if anything is left behind. */
tch_scope *step_open_scope(void);
void step_close_scope(tch_scope *s, bool may_leave_handles);

/* Whether any of the shell patterns, which spaces separate, matches. */
bool matches_any(const char *patterns, const char *name);

#endif
