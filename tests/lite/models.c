/* Exported programs, against the results that PyTorch gave. */
#include "support.h"

static bool is_list(tch_strings list, const char *joined)
{
    char text[256] = "";
    for (size_t i = 0, length = 0; i < list.count && length < sizeof text; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s ", list.data[i]);
    return strcmp(text, joined) == 0;
}

static tch_tensor *integers(tch_ints values, tch_ints shape)
{
    return tch_tensor_from_data(s, values.data, values.count * sizeof *values.data, TCH_INT64,
                                shape);
}

TEST(networks_are_scheduled)
{
    static const char *const names[] = {"perceptron", "images", "recurrent", "cache",
                                        "decoder",    "nested", "writes"};
    for (size_t i = 0; i < 2 * sizeof names / sizeof *names; i++) {
        tch_scope_set_threads(s, 1 + (int)(i % 2));
        tch_plan *plan = sample_plan(s, names[i / 2], NULL);
        expect(all_calls_match(s, plan, names[i / 2]));
        expect(tch_plan_count(s, plan, TCH_PLAN_EAGER_RUNS) == 0);
    }
}

TEST(branches_and_loops_run_one_node_at_a_time)
{
    static const char *const names[] = {"branches", "loop", "scanned"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        tch_plan *plan = sample_plan(s, names[i], NULL);
        expect(all_calls_match(s, plan, names[i]));
        expect(tch_plan_count(s, plan, TCH_PLAN_EAGER_RUNS) > 0);
        const char *text = tch_plan_describe(s, plan, sample_tensors(s, names[i], 0, "input"));
        expect(text != NULL && strstr(text, "runs eagerly") != NULL);
    }
}

TEST(loops_have_a_limit_that_can_be_raised)
{
    tch_plan *plan = sample_plan(s, "loop", NULL);
    tch_tensors forty_rounds = sample_tensors(s, "loop", 2, "input");
    tch_scope_set_loop_limit(s, 39);
    tch_plan_run(s, plan, forty_rounds);
    expect(failed_with(TCH_ERR_RANGE, "more than 39 rounds"));
    tch_scope_set_loop_limit(s, 40);
    expect(tch_plan_run(s, plan, forty_rounds).count == 2);
    tch_scope_set_loop_limit(s, 2);
    tch_plan_run(s, sample_plan(s, "scanned", NULL), sample_tensors(s, "scanned", 0, "input"));
    expect(failed_with(TCH_ERR_RANGE, "tch_scope_set_loop_limit"));
}

TEST(narrow_precisions_come_close)
{
    static const struct {
        tch_dtype precision;
        double error;
    } cases[] = {{TCH_BFLOAT16, 0.03}, {TCH_INT8, 0.06}, {TCH_INT4, 0.4}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tch_plan_options options = TCH_PLAN_OPTIONS_INIT;
        options.precision = cases[i].precision;
        expect(call_matches(s, sample_plan(s, "decoder", &options), "decoder", 0, cases[i].error));
    }
}

TEST(each_fork_has_its_own_state)
{
    tch_plan *plan = sample_plan(s, "cache", NULL), *fork = tch_plan_fork(s, plan);
    expect(all_calls_match(s, plan, "cache") && all_calls_match(s, fork, "cache"));
    expect(tch_tensor_item_int(s, tch_state_get(s, tch_plan_state(s, fork), "length")) == 9);
    tch_plan_reset_state(s, fork);
    expect(all_calls_match(s, fork, "cache"));
}

TEST(a_bad_index_is_an_error)
{
    tch_plan *plan = sample_plan(s, "cache", NULL);
    tch_plan_forward(s, plan, integers(TCH_INTS(1, 9), TCH_INTS(2)));
    expect(failed_with(TCH_ERR_RANGE, "out of range"));
    expect(all_calls_match(s, plan, "cache"));

    plan = sample_plan(s, "late_error", NULL);
    tch_plan_forward(s, plan, integers(TCH_INTS(1, 3), TCH_INTS(2)));
    expect(failed_with(TCH_ERR_RANGE, "out of range"));
    tch_plan_forward(s, plan, integers(TCH_INTS(1, 2), TCH_INTS(2)));
    expect(failed_with(TCH_ERR_ARGUMENT, "half written"));
    tch_plan_reset_state(s, plan);
    expect(all_calls_match(s, plan, "late_error"));
}

TEST(wrong_inputs_are_named)
{
    tch_plan *plan = sample_plan(s, "cache", NULL);
    tch_tensor *matrix = integers(TCH_INTS(1, 2), TCH_INTS(1, 2));
    tch_plan_forward(s, plan, matrix);
    expect(failed_with(TCH_ERR_RANGE, "argument 'tokens'"));
    tch_plan_run(s, plan, TCH_TENSORS(matrix, matrix));
    expect(failed_with(TCH_ERR_ARGUMENT, "takes 1 tensor, not 2"));
    tch_plan_run(s, plan, TCH_TENSORS(tch_tensor_none()));
    expect(failed_with(TCH_ERR_TYPE, "argument 'tokens'"));
    tch_plan_options options = TCH_PLAN_OPTIONS_INIT;
    options.method = "encode";
    tch_plan_forward(s, sample_plan(s, "cache", &options), matrix);
    expect(failed_with(TCH_ERR_ARGUMENT, "no method \"encode\""));
}

TEST(a_model_that_needs_more_is_refused_as_it_loads)
{
    tch_model_load(s, sample_path(s, "custom_operator", "pt2"));
    expect(failed_with(TCH_ERR_UNSUPPORTED, "\n  sample::accumulate\n"));
    tch_model_load(s, sample_path(s, "training", "pt2"));
    expect(failed_with(TCH_ERR_UNSUPPORTED,
                       "aten::batch_norm with this argument \"training\"\n"
                       "  aten::dropout with this argument \"train\"\nlibtorchc-lite has only"));
}

TEST(a_model_tells_its_inputs_outputs_and_extra_files)
{
    tch_model *m = tch_model_load(s, sample_path(s, "nested", "pt2"));
    expect(
        is_list(tch_model_input_names(s, m),
                "pair[0] pair[1][0] named[\"a\"] named[7] box[\"inside\"] box[\"other\"] extra "));
    expect(is_list(tch_model_output_names(s, m),
                   "output[\"total\"] output[\"rest\"][0] output[\"in\"] "));
    m = tch_model_load(s, sample_path(s, "perceptron", "pt2"));
    tch_ints shape = tch_model_input_shape(s, m, 0);
    expect(shape.count == 2 && shape.data[0] == -1 && shape.data[1] == 4);
    expect(tch_model_input_dtype(s, m, 0) == TCH_FLOAT32);
    tch_model_input_dtype(s, m, 1);
    expect(failed_with(TCH_ERR_RANGE, "no input 1"));
    expect(is_list(tch_model_extra_file_names(s, m), "note.txt "));
    const char *note = tch_model_extra_file(s, m, "note.txt", NULL);
    expect(note != NULL && strcmp(note, "hello") == 0);
    tch_model_extra_file(s, m, "other", NULL);
    expect(failed_with(TCH_ERR_ARGUMENT, "no extra file"));
}

TEST(the_memory_budget_holds)
{
    tch_plan *plan = sample_plan(s, "images", NULL);
    tch_tensors inputs = sample_tensors(s, "images", 0, "input");
    tch_memory_set_max_bytes(tch_memory_total_bytes() + 1000);
    tch_plan_run(s, plan, inputs);
    tch_memory_set_max_bytes(0);
    expect(failed_with(TCH_ERR_MEMORY, ""));
    expect(all_calls_match(s, plan, "images"));
}
