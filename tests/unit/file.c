/* Saving safely, and what a loaded file may outlive. */
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum {
    MAPPED = 1 << 19, /* this many floats make a file that is not read at once */
    FULL_DISK = 100000
};

static const char *const names[] = {"a.safetensors", "a.pt", "a.npz", "a.npy"};

static const char *save_filled(const char *name, double value)
{
    const char *path = temporary_path(name);
    tch_tensor_save(s, tch_full(s, TCH_INTS(MAPPED), TCH_FLOAT(value)), path);
    return path;
}

static tch_tensor *open_tensor(const char *path)
{
    return tch_state_get(s, tch_state_map(s, path), "tensor");
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    ck_assert_ptr_nonnull(folder);
    int count = -2;
    while (readdir(folder) != NULL)
        count++;
    closedir(folder);
    return count;
}

static void limit_file_size(rlim_t bytes)
{
    struct rlimit limit = {bytes, RLIM_INFINITY};
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

TEST(a_full_disk_leaves_the_old_file_and_nothing_else)
{
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = save_filled(names[i], 1);
        limit_file_size(FULL_DISK);
        save_filled(names[i], 2);
        limit_file_size(RLIM_INFINITY);
        assert_fails(s, TCH_ERR_IO, "File too large");
        assert_elements(tch_mean(s, tch_tensor_load(s, path)), 1);
        ck_assert_int_eq(count_entries(temporary_path(".")), i + 1);
    }
}
END_TEST

static void die(int signal_number)
{
    (void)signal_number;
    raise(SIGKILL);
}

TEST(a_kill_leaves_the_old_file)
{
    tch_scope_set_threads(s, 1);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = save_filled(names[i], 1);
        pid_t child = fork();
        if (child == 0) {
            signal(SIGXFSZ, die);
            limit_file_size(FULL_DISK);
            save_filled(names[i], 2);
            _exit(0);
        }
        int status = 0;
        ck_assert(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
        assert_elements(tch_mean(s, tch_tensor_load(s, path)), 1);
    }
}
END_TEST

TEST(saving_over_a_mapped_file_is_safe)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = save_filled(names[i], 1);
        tch_state *unread = tch_state_load(s, path);
        tch_tensor *mapped = open_tensor(path);
        tch_tensor_save(s, mapped, path);
        tch_tensor_save(s, vector(2), path);
        assert_elements(tch_mean(s, mapped), 1);
        assert_elements(tch_mean(s, tch_state_get(s, unread, "tensor")), 1);
        assert_elements(tch_tensor_load(s, path), 2);
    }
}
END_TEST

TEST(changing_a_mapped_tensor_leaves_the_file_alone)
{
    const char *path = save_filled("a.pt", 1);
    assert_elements(tch_mean(s, tch_zero_(s, open_tensor(path))), 0);
    assert_elements(tch_mean(s, open_tensor(path)), 1);
}
END_TEST

TEST(a_copy_survives_its_file_being_cut)
{
    const char *path = save_filled("a.safetensors", 1);
    tch_state *copy = tch_state_load_copy(s, path);
    tch_tensor *t = tch_tensor_load(s, path);
    ck_assert_int_eq(truncate(path, 0), 0);
    assert_elements(tch_mean(s, tch_add(s, t, tch_state_get(s, copy, "tensor"))), 2);
}
END_TEST

/* As torch.save does it. */
static void write_into(const char *path, const char *from)
{
    static char content[2 * MAPPED * sizeof(float) + 4096];
    FILE *in = fopen(from, "rb");
    size_t bytes = fread(content, 1, sizeof content, in);
    fclose(in);
    write_file(strrchr(path, '/') + 1, content, bytes);
}

static const char *save_pair(const char *name, double value)
{
    tch_state *pair = tch_state_new(s);
    tch_state_set(s, pair, "first", tch_full(s, TCH_INTS(MAPPED), TCH_FLOAT(value)));
    tch_state_set(s, pair, "second", tch_full(s, TCH_INTS(MAPPED), TCH_FLOAT(value)));
    const char *path = temporary_path(name);
    tch_state_save(s, pair, path);
    return path;
}

TEST(writing_into_a_loaded_file_changes_no_tensor)
{
    for (size_t i = 0; i < 3; i++) {
        const char *path = write_file("loaded", "", 0);
        write_into(path, save_pair(names[i], 1));
        const char *newer = save_pair(names[i], 2);
        tch_state *state = tch_state_load(s, path);
        tch_tensor *first = tch_state_get(s, state, "first");
        write_into(path, newer);
        tch_state_get(s, state, "second");
        assert_fails(s, TCH_ERR_IO, "has been written into");
        ck_assert_int_eq(truncate(path, 0), 0);
        tch_state_get(s, state, "second");
        assert_fails(s, TCH_ERR_IO, "has been written into");
        assert_elements(tch_mean(s, tch_add(s, first, tch_state_get(s, state, "first"))), 2);
    }
}
END_TEST

TEST(a_file_that_is_being_rewritten_loads_whole_or_not_at_all)
{
    for (size_t i = 0; i < 2; i++) {
        char other[32];
        snprintf(other, sizeof other, "other-%s", names[i]);
        const char *versions[] = {save_pair(names[i], 1), save_pair(other, 2)};
        const char *path = write_file("loaded", "", 0);
        pid_t writer = fork();
        if (writer == 0) {
            for (size_t turn = 0; turn < 40; turn++) {
                write_into(path, versions[turn % 2]);
                usleep((useconds_t)(turn * 300));
            }
            _exit(0);
        }
        for (bool is_last = false; !is_last; usleep(500)) {
            is_last = waitpid(writer, NULL, WNOHANG) == writer;
            tch_scope *reader = tch_scope_open_isolated(s);
            tch_tensor *all =
                tch_cat(reader, tch_state_tensors(reader, tch_state_load(reader, path)));
            double least = tch_tensor_item(reader, tch_min(reader, all));
            double most = tch_tensor_item(reader, tch_max(reader, all));
            tch_status status = tch_scope_status(reader);
            tch_scope_close(reader);
            ck_assert(status == TCH_OK
                          ? least == most
                          : !is_last && (status == TCH_ERR_IO || status == TCH_ERR_FORMAT));
        }
    }
}
END_TEST

TEST(a_tensor_outlives_its_state_and_no_file_stays_open)
{
    const char *path = save_filled("a.pt", 1);
    int open_files = count_entries("/proc/self/fd");
    tch_scope *inner = tch_scope_open(s);
    tch_state *state = tch_state_load(inner, path);
    tch_tensor *t = tch_state_get(s, state, "tensor");
    tch_state *part = tch_state_select(s, tch_state_map(inner, path), "ten");
    ck_assert_int_eq(count_entries("/proc/self/fd"), open_files);
    tch_scope_close(inner);
    assert_elements(tch_mean(s, tch_add(s, t, tch_state_get(s, part, "sor"))), 2);
}
END_TEST

TEST(saving_keeps_links_and_permissions)
{
    const char *path = save_filled("a.pt", 1);
    const char *link = temporary_path("link.pt");
    ck_assert(chmod(path, 0640) == 0 && symlink(path, link) == 0);
    tch_tensor_save(s, vector(2), link);
    struct stat status;
    ck_assert(lstat(link, &status) == 0 && S_ISLNK(status.st_mode));
    ck_assert(stat(path, &status) == 0 && (status.st_mode & 0777) == 0640);
    assert_elements(tch_tensor_load(s, path), 2);
}
END_TEST

TEST(saving_makes_the_file_that_a_chain_of_links_leads_to)
{
    const char *link = temporary_path("link.pt");
    ck_assert(symlink("next.pt", link) == 0);
    ck_assert(symlink(temporary_path("target"), temporary_path("next.pt")) == 0);
    tch_tensor_save(s, vector(2), link);
    struct stat status;
    ck_assert(lstat(link, &status) == 0 && S_ISLNK(status.st_mode));
    assert_elements(tch_tensor_load(s, temporary_path("target")), 2);
}
END_TEST

TEST(a_link_that_leads_nowhere_is_an_error_and_stays)
{
    static const char *const targets[] = {"link.pt", "unmounted/a.pt"};
    const char *link = temporary_path("link.pt");
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        ck_assert(symlink(targets[i], link) == 0);
        ck_assert_int_eq(tch_tensor_save(s, vector(2), link), TCH_ERR_IO);
        tch_scope_clear_error(s);
        struct stat status;
        ck_assert(lstat(link, &status) == 0 && S_ISLNK(status.st_mode) && unlink(link) == 0);
    }
}
END_TEST

TEST(a_pipe_is_read_to_its_end)
{
    char command[4096];
    snprintf(command, sizeof command, "cat '%s'", save_filled("a.pt", 1));
    FILE *pipe = popen(command, "r");
    ck_assert_ptr_nonnull(pipe);
    snprintf(command, sizeof command, "/dev/fd/%d", fileno(pipe));
    assert_elements(tch_mean(s, open_tensor(command)), 1);
    ck_assert_int_eq(pclose(pipe), 0);
}
END_TEST

TEST(mistakes_name_their_cause)
{
    tch_state_load(s, temporary_path("missing.pt"));
    assert_fails(s, TCH_ERR_IO, "missing.pt\": No such file");
    tch_state_load(s, "/dev/zero");
    assert_fails(s, TCH_ERR_IO, "it is a device");
    tch_state_load_memory(s, NULL, 1);
    assert_fails(s, TCH_ERR_ARGUMENT, "'data' has 1 items but its data is NULL");
    tch_tensor_save(s, vector(1), temporary_path("a.txt"));
    assert_fails(s, TCH_ERR_ARGUMENT, "must end in .safetensors, .pt");
    tch_tensor_save(s, vector(1), temporary_path("missing/a.pt"));
    assert_fails(s, TCH_ERR_IO, "missing/a.pt\": No such file");
    tch_state *state = tch_state_new(s);
    tch_state_set(s, state, "caf\xe9", vector(1));
    tch_state_save(s, state, temporary_path("a.pt"));
    assert_fails(s, TCH_ERR_ARGUMENT, "\"caf?\" is not UTF-8");
}
END_TEST

typedef struct {
    tch_state *state;
    tch_scope *scope;
    tch_tensors got;
} reader;

static void *read_all(void *context)
{
    reader *r = context;
    r->got = tch_state_tensors(r->scope, r->state);
    return NULL;
}

TEST(threads_that_read_one_state_get_the_same_tensors)
{
    tch_state *state = tch_state_new(s);
    for (int i = 0; i < 500; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        tch_state_set(s, state, name, vector(i));
    }
    tch_state_save(s, state, temporary_path("a.npz"));
    state = tch_state_load(s, temporary_path("a.npz"));
    pthread_t threads[4];
    reader readers[COUNT_OF(threads)];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        readers[i] = (reader){state, .scope = tch_scope_open_isolated(s)};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, read_all, &readers[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
        ck_assert_uint_eq(readers[i].got.count, 500);
        ck_assert_mem_eq(readers[i].got.data, tch_state_tensors(s, state).data,
                         500 * sizeof(void *));
        assert_elements(readers[i].got.data[499], 499);
        tch_scope_close(readers[i].scope);
    }
}
END_TEST
