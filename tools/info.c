/* torchc info */
#include "command.h"

static void print_bytes(const char *label, int64_t bytes)
{
    char text[32] = "none";
    if (bytes > 0)
        tch_bytes_format(text, sizeof text, bytes);
    printf("%-18s%s\n", label, text);
}

void info_main(tch_scope *s, int argc, char **argv)
{
    static const struct argp parser = {.doc = "Show versions, devices, threads and memory."};
    argp_parse(&parser, argc, argv, 0, NULL, NULL);

    printf("%-18s%s\n%-18s%s\n", "torchc", tch_version(), "libtorch", tch_libtorch_version());
    tch_strings devices = tch_devices(s);
    int threads = tch_scope_threads(s);
    if (threads == 0)
        return;
    printf("%-18s", "devices");
    for (size_t i = 0; i < devices.count; i++)
        printf("%s%s", i > 0 ? ", " : "", devices.data[i]);
    printf("\n%-18s%d\n", "threads", threads);
    print_bytes("total memory", tch_memory_total_physical_bytes());
    print_bytes("available memory", tch_memory_available_physical_bytes());
    print_bytes("resident memory", tch_memory_physical_bytes());
    print_bytes("tensor budget", tch_memory_max_bytes());
    print_bytes("resident budget", tch_memory_max_physical_bytes());
}
