/* Finds the files of one model in an AOTInductor package, and checks that it can run here. */
#ifndef MODEL_COMPILED_PACKAGE_H
#define MODEL_COMPILED_PACKAGE_H

#include "bridge/compiled.h"
#include "file/zip_reader.h"
#include "model/compiled_rules.h"

typedef struct {
    zip_reader *zip;
    const char *prefix;   /* of the members' names: a folder with its slash, or "" */
    const char *unpacked; /* the folder that holds the members as files */
} compiled_package;

/* From a member such as "data/aotinductor/NAME/code.so", or NULL if it is no such library. */
const char *compiled_package_model_name(tch_scope *s, const compiled_package *package,
                                        const char *member);

/* For the model whose code is the member `library`, on the scope's device. The scope owns the text
 * in `files`, and the caller frees `rules` even after failing. */
bool compiled_package_prepare(tch_scope *s, const compiled_package *package, const char *library,
                              bridge_compiled_files *files, compiled_rules *rules);

#endif
