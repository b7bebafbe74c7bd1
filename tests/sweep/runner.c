#include "runner.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <torchc/autograd.h>
#include <torchc/log.h>
#include <torchc/memory.h>
#include <torchc/scope.h>

#include "../faults/inject.h"
#include "fixtures.h"
#include "script.h"

enum {
    MAX_GROUPS = 256,
    MAX_CRASHES = 8, /* of one item */
    FAILURE_SIZE = 1024,
    BUDGET_BYTES = 32 << 20,
    PATIENCE_SECONDS = 120 /* for a step that waits without working */
};

/* Shared with the process that does the work. */
static struct {
    size_t item, steps_tried, group;
    item_notes notes;
    char description[2048];
    size_t steps[MAX_GROUPS], failures[MAX_GROUPS];
    char first_failure[MAX_GROUPS][FAILURE_SIZE];
} * progress;

static char folder[] = "/tmp/torchc-sweep-XXXXXX";
static char **patterns;
static bool is_verbose, has_mpi;
static long work_limit_ms = 10000;
static size_t step;
static int64_t handles_before, bytes_before;
static int descriptor_before;

bool matches_any(const char *list, const char *name)
{
    while (*list != '\0') {
        size_t length = strcspn(list, " ");
        char pattern[128] = "";
        /* Most differ in the first letter, and there are many to try. */
        if ((*list == *name || *list == '*') &&
            fnmatch(strncat(pattern, list, length < 127 ? length : 127), name, 0) == 0)
            return true;
        list += length + (list[length] == ' ');
    }
    return false;
}

static void set_timers(long work_ms, unsigned seconds)
{
    struct itimerval timer = {.it_value = {work_ms / 1000, work_ms % 1000 * 1000}};
    setitimer(ITIMER_PROF, &timer, NULL);
    alarm(seconds);
}

bool step_begin(const char *format, ...)
{
    if (step++ < progress->steps_tried)
        return false;
    progress->steps_tried = step;
    progress->steps[progress->group]++;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(progress->description, sizeof progress->description, format, arguments);
    va_end(arguments);
    set_timers(work_limit_ms, PATIENCE_SECONDS);
    return true;
}

size_t step_number(void)
{
    return step;
}

bool step_fail(const char *format, ...)
{
    char problem[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    char line[FAILURE_SIZE];
    int call_length = (int)strcspn(progress->description, "\n");
    snprintf(line, sizeof line, ": %.*s: %.*s", call_length < 600 ? call_length : 600,
             progress->description, (int)strcspn(problem, "\n"), problem);
    if (progress->failures[progress->group]++ == 0)
        strcpy(progress->first_failure[progress->group], line);
    printf("#%s\n", line + 1);
    return false;
}

void step_note(const char *text)
{
    if (is_verbose)
        printf("# note: %s: %.*s\n", progress->description, (int)strcspn(text, "\n"), text);
}

static void ignore(tch_log_level level, const char *message, void *context)
{
    (void)level, (void)message, (void)context;
}

static int first_free_descriptor(void)
{
    int descriptor = dup(STDOUT_FILENO);
    close(descriptor);
    return descriptor;
}

tch_scope *step_open_scope(void)
{
    /* The step before may have changed any of these. */
    tch_log_set_handler(ignore, NULL);
    tch_memory_set_max_bytes(BUDGET_BYTES);
    tch_memory_set_max_physical_bytes(0);
    tch_autograd_set_anomaly_detection(false);

    handles_before = tch_memory_total_count();
    bytes_before = tch_memory_total_bytes();
    descriptor_before = first_free_descriptor();
    fixture_debts = 0;
    tch_scope *s = tch_scope_open(NULL);
    tch_scope_set_threads(s, 1);
    script_reset(s);
    return s;
}

void step_close_scope(tch_scope *s, bool may_leave_handles)
{
    tch_scope_close(s);
    /* A communicator that cannot be freed at once goes when the next is made. */
    if (has_mpi) {
        TCH_SCOPE(next, NULL);
        script_reset(next);
        script_evaluate("mpi_world(NULL)", NULL);
    }
    int64_t handles = tch_memory_total_count() - handles_before;
    int64_t bytes = tch_memory_total_bytes() - bytes_before;
    if (bytes != 0 || (handles != 0 && !may_leave_handles))
        step_fail("leaves %" PRId64 " handles and %" PRId64 " bytes", handles, bytes);
    else if (fixture_debts != 0 && !may_leave_handles)
        step_fail("calls destructors %d times too few", fixture_debts);
    if (first_free_descriptor() != descriptor_before)
        step_fail("leaves a file open");
}

static void write_fixtures(void)
{
    tch_scope *s = step_open_scope();
    script_evaluate("state_save(state, 'state.pt'); tensor_save(tensor, 'tensor.npy');"
                    "model_save(model, 'model.pt'); checkpoint_save(checkpoint, 'run.safetensors')",
                    NULL);
    /* Starting MPI opens files that stay open. */
    if (has_mpi)
        script_evaluate("mpi_world(NULL)", NULL);
    if (tch_scope_status(s) != TCH_OK)
        give_up("%s", tch_scope_message(s));
    tch_scope_close(s);
}

void runner_start(int argc, char **argv)
{
    for (int option = 0; (option = getopt(argc, argv, "m:t:v")) != -1;) {
        if (option == '?')
            give_up("usage: %s [-v] [-m MPI-LIBRARY] [-t MILLISECONDS-PER-STEP] [PATTERN...]",
                    argv[0]);
        if (option == 'm' && dlopen(optarg, RTLD_NOW | RTLD_GLOBAL) == NULL)
            give_up("%s", dlerror());
        has_mpi |= option == 'm';
        is_verbose |= option == 'v';
        work_limit_ms = option == 't' ? strtol(optarg, NULL, 10) : work_limit_ms;
    }
    patterns = argv + optind;
    setvbuf(stdout, NULL, _IOLBF, 0);

    const char *source = getenv("top_srcdir");
    char corpus[PATH_MAX];
    if (source == NULL || chdir(source) != 0 || realpath("tests/fuzz/corpus", corpus) == NULL)
        give_up("top_srcdir must name the source folder");
    inject_start(4 * (size_t)BUDGET_BYTES);
    api_read("generated/api.json", has_mpi ? "generated/mpi/api.json" : NULL);
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED || api_group_count >= MAX_GROUPS || mkdtemp(folder) == NULL ||
        chdir(folder) != 0 || symlink(corpus, "corpus") != 0)
        give_up("cannot prepare %s", folder);
}

static bool is_wanted(const char *name)
{
    bool is_matched = *patterns == NULL;
    for (char **pattern = patterns; *pattern != NULL; pattern++)
        is_matched |= matches_any(*pattern, name);
    return is_matched;
}

static void finish_item(void)
{
    progress->item++;
    progress->steps_tried = 0;
    progress->notes = (item_notes){0};
}

static _Noreturn void work(const test_plan *plan)
{
    if (access("state.pt", F_OK) != 0)
        write_fixtures();
    for (; progress->item < plan->item_count; finish_item()) {
        step = 0;
        progress->group = plan->group(progress->item);
        if (is_wanted(plan->name(progress->item)))
            plan->run(progress->item, &progress->notes);
    }
    set_timers(0, 0);
    strcpy(progress->description, "at exit");
    exit(EXIT_SUCCESS); /* LeakSanitizer has its say now */
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int report(const test_plan *plan)
{
    size_t count = 0;
    size_t failures = 0;
    for (size_t group = 0; group <= api_group_count; group++) {
        failures += progress->failures[group];
        if (progress->steps[group] + progress->failures[group] > 0)
            printf("%s %zu - %s: %zu steps%s\n", progress->failures[group] > 0 ? "not ok" : "ok",
                   ++count, group < api_group_count ? api_groups[group] : plan->last_group,
                   progress->steps[group], progress->first_failure[group]);
    }
    printf("1..%zu\n", count);
    return failures == 0 && count > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int runner_run(const test_plan *plan)
{
    for (int crashes = 0; progress->item < plan->item_count;) {
        size_t item = progress->item;
        pid_t worker = fork();
        if (worker == 0)
            work(plan);
        int status = 0;
        if (worker < 0 || waitpid(worker, &status, 0) != worker)
            give_up("cannot fork");
        if (WIFSIGNALED(status)) {
            bool hangs = WTERMSIG(status) == SIGPROF || WTERMSIG(status) == SIGALRM;
            step_fail("%s", hangs ? "hangs" : strsignal(WTERMSIG(status)));
        } else if (WEXITSTATUS(status) != 0) {
            step_fail("exits with status %d", WEXITSTATUS(status));
        }
        crashes = progress->item == item ? crashes + 1 : 1;
        if (WIFEXITED(status) && WEXITSTATUS(status) == GAVE_UP)
            break;
        if (crashes == MAX_CRASHES) {
            finish_item();
            crashes = 0;
        }
    }
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return report(plan);
}
