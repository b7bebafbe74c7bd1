/* A host with OpenMP and a BLAS of its own, both of which libtorch may have too. */
#include <omp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <torchc/torchc.h>

enum {
    N = 200,
    THREADS = 3
};

void sgemm_(const char *, const char *, const int *, const int *, const int *, const float *,
            const float *, const int *, const float *, const int *, const float *, float *,
            const int *);

static float ones[N * N];

static bool host_multiplies(void)
{
    float product[N * N];
    const int n = N;
    sgemm_("N", "N", &n, &n, &n, &(float){1}, ones, &n, ones, &n, &(float){0}, product, &n);
    return product[0] == N && product[N * N - 1] == N;
}

static bool torchc_multiplies(int threads)
{
    TCH_SCOPE(s, NULL);
    tch_scope_set_threads(s, threads);
    tch_tensor *x = tch_tensor_from_data(s, ones, sizeof ones, TCH_FLOAT32, TCH_INTS(N, N));
    return tch_tensor_item(s, tch_mean(s, tch_mm(s, x, x))) == N;
}

static bool team_does(bool uses_torchc)
{
    int count = 0;
#pragma omp parallel reduction(+ : count)
    count += host_multiplies() && (!uses_torchc || torchc_multiplies(omp_get_thread_num()));
    return count == THREADS;
}

/* The host's threads are gone, although torchc has not been called yet. */
static bool forked_child_multiplies(void)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(30);
        _exit(!torchc_multiplies(2));
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

#define SAY(condition) printf("%s: %s\n", (condition) ? "yes" : "no", #condition)

int main(void)
{
    for (int i = 0; i < N * N; i++)
        ones[i] = 1;
    omp_set_num_threads(THREADS);
    SAY(team_does(false));
    SAY(forked_child_multiplies());
    SAY(torchc_multiplies(2) && torchc_multiplies(0));
    SAY(omp_get_max_threads() == THREADS);
    SAY(team_does(true));
    SAY(team_does(false) && host_multiplies());
    return 0;
}
