#include "model/compiled_libraries.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/ascii.h"
#include "file/identify.h"
#include "file/output.h"

typedef ElfW(Ehdr) elf_header;
typedef ElfW(Phdr) elf_segment;
typedef ElfW(Dyn) elf_entry;

typedef struct {
    const char *label;
    int descriptor;
    size_t size;
    elf_segment *segments;
    size_t segment_count;
} elf_file;

/* The libtorch_cpu that is loaded. */
typedef struct {
    const char *path;
    const elf_header *header;
} running_libtorch;

static int find_libtorch(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    const char *slash = strrchr(library->dlpi_name, '/');
    Dl_info info;
    if (slash == NULL || !ascii_starts_with(slash + 1, "libtorch_cpu.so") ||
        dladdr(library->dlpi_phdr, &info) == 0)
        return 0;
    *(running_libtorch *)context = (running_libtorch){library->dlpi_name, info.dli_fbase};
    return 1;
}

static bool require_valid(tch_scope *s, const elf_file *file, bool is_valid)
{
    return scope_require(s, is_valid, TCH_ERR_FORMAT,
                         "%s is damaged: its library is an invalid ELF file", file->label);
}

static bool read_at(tch_scope *s, const elf_file *file, size_t offset, void *out, size_t bytes)
{
    return out != NULL &&
           require_valid(s, file,
                         pread(file->descriptor, out, bytes, (off_t)offset) == (ssize_t)bytes);
}

static bool read_segments(tch_scope *s, elf_file *file, const elf_header *native)
{
    elf_header header;
    if (!read_at(s, file, 0, &header, sizeof header) ||
        !require_valid(s, file, memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) ||
        !scope_require(s,
                       header.e_machine == native->e_machine &&
                           header.e_ident[EI_CLASS] == native->e_ident[EI_CLASS],
                       TCH_ERR_UNSUPPORTED,
                       "%s was compiled for another processor architecture: compile it on this one",
                       file->label))
        return false;
    file->segment_count = header.e_phnum;
    file->segments = scope_reserve(s, file->segment_count, sizeof(elf_segment));
    if (!read_at(s, file, header.e_phoff, file->segments, header.e_phnum * sizeof(elf_segment)))
        return false;
    /* The dynamic loader maps a segment that is cut short, and gets SIGBUS. */
    bool is_whole = true;
    for (const elf_segment *at = file->segments; at != file->segments + header.e_phnum; at++)
        is_whole =
            is_whole && at->p_offset <= file->size && at->p_filesz <= file->size - at->p_offset;
    return require_valid(s, file, is_whole);
}

static bool read_name(tch_scope *s, const elf_file *file, size_t address, char name[PATH_MAX])
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const elf_segment *segment = &file->segments[i];
        size_t skipped = address - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || skipped >= segment->p_filesz)
            continue;
        size_t bytes = (size_t)min_int((int64_t)(segment->p_filesz - skipped), PATH_MAX);
        return read_at(s, file, segment->p_offset + skipped, name, bytes) &&
               require_valid(s, file, memchr(name, '\0', bytes) != NULL);
    }
    return require_valid(s, file, false);
}

static bool is_part_of_libtorch(const char *name)
{
    return ascii_starts_with(name, "libtorch.") || ascii_starts_with(name, "libtorch_") ||
           ascii_starts_with(name, "libc10");
}

/* A model that was not linked with libtorch finds only global symbols. libtorch's are not among
 * them if the program loaded torchc with dlopen. */
static void make_global(const char *name)
{
    void *loaded = dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    if (loaded != NULL)
        dlclose(loaded);
}

/* Once a library is loaded, the dynamic loader gives it to whoever asks for its name. */
static bool load_needed(tch_scope *s, const char *label, const char *name, const char *libtorch)
{
    void *loaded = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (loaded != NULL) {
        dlclose(loaded);
        return true;
    }
    int folder_length = (int)(strrchr(libtorch, '/') - libtorch);
    const char *path = scope_printf(s, "%.*s/%s", folder_length, libtorch, name);
    if (path == NULL)
        return false;
    if (access(path, F_OK) != 0)
        return scope_require(
            s, !is_part_of_libtorch(name), TCH_ERR_UNSUPPORTED,
            "%s needs %s, which the libtorch in %.*s lacks: compile and link the model "
            "with the PyTorch that torchc is built on",
            label, file_quote(s, name), folder_length, libtorch);
    loaded = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (loaded == NULL)
        return scope_fail(s, TCH_ERR_UNSUPPORTED, "%s needs %s, which cannot be loaded: %s", label,
                          file_quote(s, name), dlerror());
    dlclose(loaded);
    return true;
}

static void load_all_needed(tch_scope *s, const elf_file *file, const elf_segment *dynamic,
                            const char *libtorch)
{
    size_t count = dynamic->p_filesz / sizeof(elf_entry);
    elf_entry *entries = scope_reserve(s, count, sizeof *entries);
    if (!read_at(s, file, dynamic->p_offset, entries, count * sizeof *entries))
        return;
    size_t names = 0;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++)
        names = entries[i].d_tag == DT_STRTAB ? entries[i].d_un.d_ptr : names;
    bool is_linked = false;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
        char name[PATH_MAX];
        if (entries[i].d_tag != DT_NEEDED)
            continue;
        if (!read_name(s, file, names + entries[i].d_un.d_val, name) ||
            !load_needed(s, file->label, name, libtorch))
            return;
        is_linked = is_linked || ascii_starts_with(name, "libtorch");
    }
    if (!is_linked) {
        make_global(libtorch);
        make_global("libtorch_cuda.so");
    }
}

bool compiled_libraries_load(tch_scope *s, const char *path, const char *label)
{
    running_libtorch libtorch = {0};
    if (!scope_require(s, dl_iterate_phdr(find_libtorch, &libtorch) != 0, TCH_ERR_UNSUPPORTED,
                       "%s needs libtorch as a shared library", label))
        return false;
    elf_file file = {.label = label, .descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    if (file.descriptor < 0)
        return file_fail(s, "open", path);
    struct stat status;
    if (fstat(file.descriptor, &status) == 0)
        file.size = (size_t)status.st_size;
    else
        file_fail(s, "read", path);
    if (scope_ok(s) && read_segments(s, &file, libtorch.header)) {
        for (size_t i = 0; i < file.segment_count; i++) {
            if (file.segments[i].p_type == PT_DYNAMIC)
                load_all_needed(s, &file, &file.segments[i], libtorch.path);
        }
    }
    close(file.descriptor);
    return scope_ok(s);
}
