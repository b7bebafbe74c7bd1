/* The host's locale changes no file and no parse, and any path works. */
#include <locale.h>
#include <sys/stat.h>

#include "support.h"

static const char *const file_names[] = {"a.safetensors", "a.pt", "a.BIN", "a.npz"};

/* Turkish has a decimal comma, and a lower case of I that is not i. */
static void use_turkish(void)
{
    char command[512];
    snprintf(command, sizeof command, "localedef -i tr_TR -f ISO-8859-9 %s", temporary_path("tr"));
    ck_assert_msg(system(command) == 0, "localedef failed: install the package locales");
    setenv("LOCPATH", temporary_path(""), 1);
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "tr"));
    ck_assert_str_eq(localeconv()->decimal_point, ",");
}

static const char *path_in(const char *folder, const char *name)
{
    char inside[128];
    snprintf(inside, sizeof inside, "%s/%s", folder, name);
    return temporary_path(inside);
}

static void add_file(FILE *out, const char *path)
{
    FILE *in = fopen(path, "rb");
    ck_assert_msg(in != NULL, "%s", tch_scope_message(s));
    for (int c = getc(in); c != EOF; c = getc(in))
        putc(c, out);
    fclose(in);
}

static void use_states(FILE *out, const char *folder)
{
    tch_state *state = tch_state_new(s);
    tch_state_set(s, state, "weight", vector(1.5, 12345.678));
    tch_state_set_number(s, state, "rate", TCH_FLOAT(0.25));
    tch_state_set_string(s, state, "text", "1234.5");
    for (size_t i = 0; i < COUNT_OF(file_names); i++) {
        const char *path = path_in(folder, file_names[i]);
        tch_state_save(s, state, path);
        add_file(out, path);
        tch_state *loaded = tch_state_load(s, path);
        ck_assert(tch_state_get_float(s, loaded, "rate") == 0.25);
        fputs(tch_tensor_str(s, tch_state_get(s, loaded, "weight")), out);
    }
    ck_assert(tch_state_get_float(s, state, "text") == 1234.5);
    fputs(tch_state_get_string(s, state, "rate"), out);
    tch_tensor_save(s, tch_zeros(s, TCH_INTS(1000, 1)), path_in(folder, "a.npy"));
    add_file(out, path_in(folder, "a.npy"));
    const char index[] = "{\"metadata\": {\"size\": 2.5}, \"weight_map\": {\"weight\": \"a.pt\"}}";
    char name[128];
    snprintf(name, sizeof name, "%s/model.safetensors.index.json", folder);
    write_file(name, index, strlen(index));
    ck_assert(tch_state_get_float(s, tch_state_load(s, temporary_path(folder)), "size") == 2.5);
}

static void use_model_and_checkpoint(FILE *out, const char *folder)
{
    tch_model_save(
        s, tch_model_compile(s, "def forward(self, x, y: float = 0.5):\n  return x * 1.25 + y"),
        path_in(folder, "model.pt"));
    tch_model *model = tch_model_load(s, path_in(folder, "model.pt"));
    assert_elements(tch_model_forward(s, model, vector(2)), 3);

    tch_manual_seed(s, 0);
    tch_module *layer = tch_nn_linear(s, 1000, 2, NULL);
    tch_optimizer *adam = tch_optim_adam(s, tch_module_parameters(s, layer), 0.125, NULL);
    tch_checkpoint *c = tch_checkpoint_new(s);
    tch_checkpoint_add(s, c, "adam", adam);
    tch_checkpoint_save(s, c, path_in(folder, "run.safetensors"));
    tch_optimizer_set_lr(s, adam, 1);
    tch_checkpoint_load(s, c, path_in(folder, "run.safetensors"));
    ck_assert(tch_optimizer_lr(s, adam) == 0.125);
    add_file(out, path_in(folder, "run.safetensors"));
    fputs(tch_module_summary(s, layer), out);
}

static void use_texts(FILE *out)
{
    char size[32];
    tch_bytes_format(size, sizeof size, 1536);
    fputs(size, out);
    ck_assert_int_eq(tch_bytes_parse(s, "1.5KiB", 0), 1536);
    ck_assert_int_eq(tch_bytes_parse(s, "12.5%", 800), 100);
    ck_assert_int_eq(tch_dtype_parse(s, "int8"), TCH_INT8);
    fputs(tch_value_str(s, tch_value_from_floats(s, TCH_FLOATS(0.5, 1e-7, 1234.5))), out);
    fputs(tch_tensor_str(s, vector(1e-9, 2.5)), out);
    /* Its defaults are read from a schema. */
    assert_elements(tch_leaky_relu(s, vector(-100)), -1);
    assert_elements(
        tch_value_to_tensor(
            s, tch_call(s, "hardshrink", TCH_VALUES(tch_value_from_tensor(s, vector(0.25, 0.75))))),
        0, 0.75);
}

static char *use_everything(const char *folder, size_t *bytes)
{
    char *all = NULL;
    FILE *out = open_memstream(&all, bytes);
    ck_assert_int_eq(mkdir(temporary_path(folder), 0700), 0);
    use_texts(out);
    use_states(out, folder);
    use_model_and_checkpoint(out, folder);
    fclose(out);
    return all;
}

TEST(a_decimal_comma_and_a_path_with_spaces_and_accents_change_nothing)
{
    size_t bytes[2];
    use_turkish();
    char *abroad = use_everything("mod\xc3\xa8les d'\xc3\xa9t\xe9 %s", &bytes[0]);
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    setlocale(LC_ALL, "C");
    char *plain = use_everything("plain", &bytes[1]);
    ck_assert_uint_eq(bytes[0], bytes[1]);
    ck_assert_mem_eq(abroad, plain, bytes[0]);
    free(abroad);
    free(plain);
}
END_TEST
