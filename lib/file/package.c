#include "file/package.h"

#include <fnmatch.h>

package_kind package_identify(tch_scope *s, const zip_reader *reader, const char **folder)
{
    static const struct {
        const char *pattern;
        package_kind kind;
    } signs[] = {
        {"*.npy", PACKAGE_ARRAYS},
        {"data.pkl", PACKAGE_SAVED},
        {"constants.pkl", PACKAGE_TORCHSCRIPT},
        {"serialized_exported_program.json", PACKAGE_EXPORTED},
        {"models/*.json", PACKAGE_EXPORTED},
        {"archive_format", PACKAGE_EXPORTED},
        {"data/aotinductor/*", PACKAGE_COMPILED},
    };
    package_kind kind = zip_reader_count(reader) > 0 ? PACKAGE_OTHER : PACKAGE_ARRAYS;
    *folder = "";
    for (size_t i = 0; i < zip_reader_count(reader); i++) {
        const char *name = zip_reader_name(reader, i);
        const char *slash = strchr(name, '/');
        const char *inner = slash != NULL ? slash + 1 : name;
        /* Most members are tensors, and there may be very many. */
        if (strncmp(inner, "data/", 5) == 0 && inner[5] >= '0' && inner[5] <= '9')
            continue;
        for (size_t k = 0; k < COUNT_OF(signs); k++) {
            bool is_at_top = signs[k].kind > kind && fnmatch(signs[k].pattern, name, 0) == 0;
            if (is_at_top || (signs[k].kind > kind && slash != NULL &&
                              fnmatch(signs[k].pattern, inner, 0) == 0)) {
                kind = signs[k].kind;
                *folder = scope_printf(s, "%.*s", is_at_top ? 0 : (int)(inner - name), name);
            }
        }
    }
    return *folder != NULL ? kind : PACKAGE_OTHER;
}
