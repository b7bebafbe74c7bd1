/* Makes each allocation and each use of a file fail in turn, once and then for good: in a valid
 * call of every function in api.json, and in scenarios.
 *
 * The outcome must be the usual answer or an error that names the cause, with nothing leaked and no
 * file damaged, and the objects must still work afterwards.
 *     top_srcdir=... tests/faults/faults [-v] [PATTERN...] */
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include <torchc/torchc.h>

#include "../sweep/call.h"
#include "../sweep/fixtures.h"
#include "../sweep/script.h"
#include "inject.h"
#include "scenarios.h"

#define OLD_CONTENTS "the file as it was"

typedef struct {
    fault_kind kind;
    size_t spared;
    bool for_good;
} fault;

/* One try at some work. Returns whether the work got as far as the fault. */
typedef bool (*trial)(const void *work, fault planned, item_notes *notes);

static const struct {
    const char *name;
    tch_status status;
} kinds[] = {
    [FAULT_MEMORY] = {"allocation", TCH_ERR_MEMORY},
    [FAULT_FILE] = {"use of a file", TCH_ERR_IO},
    [FAULT_INTERRUPTION] = {"interrupted transfer", TCH_OK},
};

static void check_error(tch_scope *s, fault planned, bool was_reached)
{
    tch_status status = tch_scope_status(s);
    if (status != TCH_OK && (!was_reached || status != kinds[planned.kind].status))
        step_fail("%s: %s", tch_status_name(status), tch_scope_message(s));
    glob_t found;
    if (planned.kind != FAULT_FILE || glob(".torchc*", 0, NULL, &found) != 0)
        return;
    step_fail("leaves a temporary file");
    remove(found.gl_pathv[0]);
    globfree(&found);
}

static bool try_call(const void *work, fault planned, item_notes *notes)
{
    const scripted_call *call = work;
    tch_scope *s = step_open_scope();
    datum arguments[MAX_PARAMS];
    bool was_reached = false;
    if (call_prepare(s, call, arguments)) {
        inject_plan(planned.kind, planned.spared, planned.for_good);
        datum result = call_make(call, arguments);
        was_reached = inject_finish();
        /* An operator that this libtorch lacks fails anyway, and so does a second registration. */
        if (planned.kind == FAULT_NONE)
            notes->answer = tch_scope_status(s);
        else if (tch_scope_status(s) != notes->answer)
            check_error(s, planned, was_reached);
        if (tch_scope_status(s) != TCH_OK)
            call_check_failed(call->function, result, tch_scope_status(s));
        call_finish(s, call, result);
        call_use(s, call->function->result, result);
        if (call->function->param_count > 1 && strcmp(call->function->result->name, "status") == 0)
            call_use(s, call->function->params[1].type, arguments[1]);
    }
    step_close_scope(s, call->leaves_handles);
    return was_reached;
}

static uint64_t mix(uint64_t hash, const char *text)
{
    for (; text != NULL && *text != '\0'; text++)
        hash = hash * 1000003 + (unsigned char)*text;
    return hash;
}

static uint64_t digest(tch_scope *s, void *handle)
{
    if (strcmp(tch_handle_kind(handle), "state") != 0)
        return mix(0, tch_handle_str(s, handle));
    uint64_t hash = 0;
    tch_strings names = tch_state_names(s, handle);
    for (size_t i = 0; i < names.count; i++) {
        tch_tensor *t = tch_state_get(s, handle, names.data[i]);
        hash = mix(mix(hash, names.data[i]), tch_tensor_str(s, t));
    }
    names = tch_state_metadata_names(s, handle);
    for (size_t i = 0; i < names.count; i++)
        hash = mix(mix(hash, names.data[i]), tch_state_get_string(s, handle, names.data[i]));
    return hash + tch_state_skipped(s, handle).count;
}

static void check_answer(tch_scope *s, const scenario *story, item_notes *notes)
{
    uint64_t answer = digest(s, script_evaluate(story->answer, NULL).address);
    if (notes->has_answer && answer != notes->answer)
        step_fail("succeeds with another answer than before");
    notes->answer = answer;
    notes->has_answer = true;
}

static void write_old_contents(const char *path)
{
    FILE *file = fopen(path, "w");
    if (file == NULL || fputs(OLD_CONTENTS, file) < 0 || fclose(file) != 0)
        give_up("cannot write %s", path);
}

static void check_old_contents(const char *path)
{
    size_t bytes = 0;
    const char *contents = fixture_file(path, &bytes);
    if (bytes != strlen(OLD_CONTENTS) || memcmp(contents, OLD_CONTENTS, bytes) != 0)
        step_fail("fails, but changes the file");
}

static bool try_scenario(const void *work, fault planned, item_notes *notes)
{
    const scenario *story = work;
    tch_scope *s = step_open_scope();
    tch_manual_seed(s, 1);
    script_evaluate(story->setup, NULL);
    if (story->written != NULL)
        write_old_contents(story->written);
    tch_memory_trim(); /* or tensors would get the blocks of the last try */
    inject_plan(planned.kind, planned.spared, planned.for_good);
    inject_resume();
    script_evaluate(story->work, NULL);
    bool was_reached = inject_finish();

    check_error(s, planned, was_reached);
    if (tch_scope_status(s) == TCH_OK) {
        check_answer(s, story, notes);
    } else {
        if (story->written != NULL)
            check_old_contents(story->written);
        tch_scope_clear_error(s);
        script_evaluate(story->work, NULL);
    }
    if (tch_scope_status(s) != TCH_OK)
        step_fail("afterwards: %s", tch_scope_message(s));
    step_close_scope(s, false);
    return was_reached;
}

/* A step that was tried before a crash got as far as its fault, unless it was noted as the last. */
static void walk(const char *title, trial try, const void *work, fault_kind kind, item_notes *notes)
{
    for (size_t spared = 0;; spared++) {
        for (int for_good = 0; for_good <= 1; for_good++) {
            if (step_begin("%s with %s %zu failing%s", title, kinds[kind].name, spared + 1,
                           for_good ? " for good" : "") &&
                !try(work, (fault){kind, spared, for_good}, notes))
                notes->ends[kind] = step_number();
            if (notes->ends[kind] == step_number())
                return;
        }
    }
}

static void run(size_t item, item_notes *notes)
{
    static scripted_call call;
    if (item < scenario_count) {
        for (fault_kind kind = FAULT_MEMORY; kind <= FAULT_INTERRUPTION; kind++)
            walk(scenarios[item].name, try_scenario, &scenarios[item], kind, notes);
        if (notes->ends[FAULT_MEMORY] == 1)
            step_fail("the scenario met no fault");
    } else if (call_find_valid(&api_functions[item - scenario_count], notes, &call)) {
        if (step_begin("%s", call_text(&call)))
            try_call(&call, (fault){FAULT_NONE, 0, false}, notes);
        for (fault_kind kind = FAULT_MEMORY; kind <= FAULT_FILE; kind++)
            walk(call_text(&call), try_call, &call, kind, notes);
    }
}

static const char *name_of(size_t item)
{
    return item < scenario_count ? scenarios[item].name : api_functions[item - scenario_count].name;
}

static size_t group_of(size_t item)
{
    return item < scenario_count ? api_group_count : api_functions[item - scenario_count].group;
}

/* For this program alone. When their own allocation fails, libzip loses the source that it was
 * making, and libtorch the state of its zip reader. Neither has symbols to narrow this by. Handles
 * and tensors are still counted after each step. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libzip.so\nleak:libtorch_cpu.so\n";
}

int main(int argc, char **argv)
{
    runner_start(argc, argv);
    return runner_run(
        &(test_plan){scenario_count + api_function_count, name_of, run, group_of, "scenarios"});
}
