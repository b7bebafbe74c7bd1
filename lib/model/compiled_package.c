#include "model/compiled_package.h"

#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

#include "file/json.h"
#include "file/output.h"
#include "model/compiled_libraries.h"
#include "model/compiled_processor.h"
#include "runtime/modes.h"

#define MODELS_FOLDER "data/aotinductor/"

static bool is_member(const compiled_package *package, const char *member, const char *pattern)
{
    size_t skipped = strlen(package->prefix);
    return strncmp(member, package->prefix, skipped) == 0 &&
           fnmatch(pattern, member + skipped, FNM_PATHNAME) == 0;
}

const char *compiled_package_model_name(tch_scope *s, const compiled_package *package,
                                        const char *member)
{
    if (!is_member(package, member, MODELS_FOLDER "*/*.so"))
        return NULL;
    const char *name = member + strlen(package->prefix) + strlen(MODELS_FOLDER);
    return scope_printf(s, "%.*s", (int)strcspn(name, "/"), name);
}

/* The member whose name is the library's with another ending, or NULL if there is none. */
static const char *find_sibling(tch_scope *s, const zip_reader *zip, const char *library,
                                const char *ending, zip_member *member)
{
    const char *name =
        scope_printf(s, "%.*s%s", (int)(strlen(library) - strlen(".so")), library, ending);
    return name != NULL && zip_reader_find(zip, name, member) ? name : NULL;
}

static char *read_sibling(tch_scope *s, zip_reader *zip, const char *library, const char *ending)
{
    zip_member member;
    if (!scope_require(s, find_sibling(s, zip, library, ending, &member) != NULL, TCH_ERR_FORMAT,
                       "%s lacks the file *%s that says what its model needs: keep all the files "
                       "that AOTInductor puts in a package",
                       zip->label, ending))
        return NULL;
    const char *content = zip_reader_content(s, zip, member);
    char *text = content != NULL ? scope_reserve(s, member.size + 1, 1) : NULL;
    if (text != NULL)
        *(char *)mempcpy(text, content, member.size) = '\0';
    return text;
}

static bool check_target(tch_scope *s, const json_t *metadata, const char *source,
                         bridge_compiled_files *files)
{
    const char *type = json_string_value(json_object_get(metadata, "AOTI_DEVICE_KEY"));
    const char *features = json_string_value(json_object_get(metadata, "AOTI_CPU_ISA"));
    bridge_device device;
    if (scope_require(s, type != NULL, TCH_ERR_FORMAT, "%s does not say which device it is for",
                      files->label) &&
        scope_parse_device(s, type, &device) &&
        scope_require(s, device.type == s->context.device.type, TCH_ERR_ARGUMENT,
                      "%s was compiled for %s: load it in a scope with that device", files->label,
                      type) &&
        compiled_processor_check(s, features, source, files->label))
        files->device_type = scope_copy_text(s, type);
    return scope_ok(s);
}

/* The last argument of the model's base class says whether the weights are in the library. */
static bool needs_outside_weights(const char *source)
{
    const char *arguments = strstr(source, ": AOTInductorModelBase(");
    const char *end = arguments != NULL ? strstr(arguments, ") {") : NULL;
    return end != NULL && strncmp(end - strlen("false"), "false", strlen("false")) == 0 &&
           strstr(end, "constants_info_[0]") != NULL;
}

static bool find_weights(tch_scope *s, const compiled_package *package, const char *library,
                         bridge_compiled_files *files)
{
    zip_member member;
    const char *blob = find_sibling(s, package->zip, library, "_weights.blob", &member);
    if (!scope_require(s, blob != NULL, TCH_ERR_UNSUPPORTED,
                       "%s has its weights outside its library: compile it with "
                       "aot_inductor.package_constants_in_so, or with "
                       "aot_inductor.package_constants_on_disk_format set to \"binary_blob\"",
                       files->label))
        return false;
    files->weights = scope_printf(s, "%s/%s", package->unpacked, blob);
    return scope_ok(s);
}

/* libtorch looks for the objects of custom classes beside the library. */
static bool link_objects(tch_scope *s, const compiled_package *package, const char *folder)
{
    for (size_t i = 0; i < zip_reader_count(package->zip) && scope_ok(s); i++) {
        const char *member = zip_reader_name(package->zip, i);
        if (!is_member(package, member, "data/constants/custom_obj_*"))
            continue;
        const char *name = strrchr(member, '/');
        const char *target = scope_printf(s, "../../constants%s", name);
        const char *path = scope_printf(s, "%s%s", folder, name);
        if (scope_ok(s) && symlink(target, path) != 0 && errno != EEXIST)
            file_fail(s, "make", path);
    }
    return scope_ok(s);
}

bool compiled_package_prepare(tch_scope *s, const compiled_package *package, const char *library,
                              bridge_compiled_files *files, compiled_rules *rules)
{
    int folder_length = (int)(strrchr(library, '/') - library);
    *files = (bridge_compiled_files){
        .label = package->zip->label,
        .folder = scope_printf(s, "%s/%.*s", package->unpacked, folder_length, library),
        .library = scope_printf(s, "%s/%s", package->unpacked, library)};
    char *source = read_sibling(s, package->zip, library, ".cpp");
    const char *text = read_sibling(s, package->zip, library, "_metadata.json");
    if (source == NULL || text == NULL)
        return false;
    json_error_t ignored;
    json_t *metadata = json_parse(s, text, strlen(text), &ignored);
    const char *min_size = json_string_value(json_object_get(metadata, MIN_SIZE_KEY));
    bool is_ready = check_target(s, metadata, source, files) &&
                    (!needs_outside_weights(source) || find_weights(s, package, library, files)) &&
                    compiled_rules_read(s, source, files->label, rules) &&
                    link_objects(s, package, files->folder) &&
                    compiled_libraries_load(s, files->library, files->label);
    if (is_ready && min_size != NULL && strcmp(min_size, "1") == 0)
        compiled_rules_allow_size_one(rules);
    json_decref(metadata);
    return is_ready;
}
