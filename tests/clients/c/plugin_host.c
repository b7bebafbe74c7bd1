/* Usage: plugin_host LIBRARY. Loads, uses and unloads torchc, on threads that outlive each use. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include <torchc/torchc.h>

#define CALL(function) ((__typeof__(function) *)dlsym(library, #function))

static void *use(void *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL)
        return puts(dlerror()), NULL;
    tch_scope *s = CALL(tch_scope_open)(NULL);
    CALL(tch_scope_set_threads)(s, 2);
    tch_model *model = CALL(tch_model_compile)(s, "def forward(self, x):\n  return (x @ x).mean()");
    tch_tensor *mean = CALL(tch_model_forward)(s, model, CALL(tch_ones)(s, TCH_INTS(300, 300)));
    printf("%g\n", CALL(tch_tensor_item)(s, mean));
    CALL(tch_scope_close)(s);
    dlclose(library);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, use, argv[argc - 1]) != 0)
        return 1;
    pthread_join(thread, NULL);
    use(argv[argc - 1]);
    use(argv[argc - 1]);
    return 0;
}
