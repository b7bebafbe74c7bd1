/* Tensors as raw members and an index, as PyTorch has them from 2.9. */
#include "torchfile/exported_write.h"

#include "graph/schema.h"
#include "io/geometry.h"
#include "torchfile/torch_layout.h"

static json_t *entry_for(tch_scope *s, const piece *part, const char *member)
{
    int64_t row_major[FILE_MAX_RANK];
    tch_ints shape = part->info.shape;
    tch_ints strides =
        part->is_compacted ? geometry_row_major(shape, row_major) : part->info.strides;
    const char *device = tch_tensor_device(s, part->tensor);
    return device == NULL
               ? NULL
               : json_pack("{ss sb sb s{si so sb so so so si}}", "path_name", member, "is_param",
                           false, "use_pickle", false, "tensor_meta", "dtype",
                           schema_dtype_number(part->info.dtype), "sizes", schema_sizes(shape),
                           "requires_grad", false, "device", schema_device(device), "strides",
                           schema_sizes(strides), "storage_offset", schema_new_size(part->offset),
                           "layout", SCHEMA_STRIDED);
}

static bool check_tensor(tch_scope *s, const tch_state *state, size_t position)
{
    const char *name = state->names[position];
    bridge_tensor_info info;
    return writer_check_tensor(s, name, state->tensors[position]) &&
           tensor_describe(s, state->tensors[position], name, &info) &&
           scope_require(
               s, info.layout == TCH_LAYOUT_STRIDED && schema_dtype_number(info.dtype) != 0,
               TCH_ERR_TYPE, "%s is sparse, or of a dtype that an exported program cannot hold",
               file_quote(s, name));
}

bool exported_tensors_lay_out(tch_scope *s, const tch_state *state, const char *folder,
                              const char *prefix, exported_layout *layout)
{
    *layout = (exported_layout){.entries = json_object()};
    for (size_t i = 0; i < state->count && scope_ok(s); i++)
        check_tensor(s, state, i);
    torch_layout all;
    if (!scope_check_memory(s, layout->entries) || !scope_ok(s) || !torch_lay_out(s, state, &all))
        return false;
    layout->members = all.members + OTHER_MEMBERS;
    layout->member_count = all.member_count - OTHER_MEMBERS;
    for (size_t i = 0; i < layout->member_count; i++)
        layout->members[i].name = scope_printf(s, "%s%s%zu", folder, prefix, i);
    for (size_t i = 0; i < state->count && scope_ok(s); i++) {
        const char *member = all.members[all.pieces[i].member].name + strlen(folder);
        (void)scope_require(s,
                            json_object_set_new(layout->entries, state->names[i],
                                                entry_for(s, &all.pieces[i], member)) == 0,
                            TCH_ERR_MEMORY, "out of memory");
    }
    return scope_ok(s);
}
