#include "cpu/grid_sample.h"

#include "cpu/resample.h"

enum {
    MOST_TAPS = 4
};

typedef struct {
    const cpu_grid_sample *sample;
    const float *in, *grid;
    float *out;
} sample_job;

/* Brings a place that is outside an axis into it, unless the padding is zeros. */
static float padded(const cpu_grid_sample *s, float place, float size)
{
    if (s->padding == GRID_REFLECTION) {
        const float edge = s->aligns_corners ? 0 : -0.5F, span = size - (float)s->aligns_corners;
        const float folded = span > 0 ? fmodf(fabsf(place - edge), 2 * span) : 0;
        place = edge + fminf(folded, 2 * span - folded);
    }
    return s->padding == GRID_ZEROS ? place : fminf(fmaxf(place, 0), size - 1);
}

/* Lists the pixels of one axis that lie in the image, and returns their count. */
static int list_taps(const cpu_grid_sample *s, float coordinate, int64_t pixels, cpu_tap *taps)
{
    const float size = (float)pixels;
    const bool is_cubic = s->interpolation == GRID_BICUBIC;
    const int reach = is_cubic ? MOST_TAPS : s->interpolation == GRID_BILINEAR ? 2 : 1;
    float place = s->aligns_corners ? (coordinate + 1) * ((size - 1) / 2)
                                    : (coordinate + 1) * (size / 2) - 0.5F;
    place = is_cubic ? place : padded(s, place, size);
    const float first = reach == 1 ? rintf(place) : floorf(place) - (float)is_cubic;
    int count = 0;
    for (int i = 0; i < reach; i++) {
        const float at = first + (float)i, source = is_cubic ? padded(s, at, size) : at;
        const float weight = is_cubic     ? cubic_weight(at - place, USUAL_CUBIC_SLOPE)
                             : reach == 1 ? 1
                                          : 1 - fabsf(at - place);
        if (source >= 0 && source < size)
            taps[count++] = (cpu_tap){min_int((int64_t)source, pixels - 1), weight};
    }
    return count;
}

FOR_EACH_CPU
static void add_scaled(float *restrict sums, const float *restrict pixel, float weight,
                       int64_t channels)
{
    enum {
        BLOCK = 8 /* a fixed count, which compilers vectorize at any level */
    };
    int64_t c = 0;
    for (; c + BLOCK <= channels; c += BLOCK) {
        for (int k = 0; k < BLOCK; k++)
            sums[c + k] += weight * pixel[c + k];
    }
    for (; c < channels; c++)
        sums[c] += weight * pixel[c];
}

static void sample_pixels(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const sample_job *job = data;
    const cpu_grid_sample *s = job->sample;
    memset(job->out + begin * s->channels, 0,
           (size_t)((end - begin) * s->channels) * sizeof(float));
    for (int64_t pixel = begin; pixel < end; pixel++) {
        const float *image = job->in + pixel / s->out_pixels * s->in[0] * s->in[1] * s->channels;
        cpu_tap lines[MOST_TAPS], columns[MOST_TAPS];
        const int width = list_taps(s, job->grid[2 * pixel], s->in[1], columns);
        const int height = list_taps(s, job->grid[2 * pixel + 1], s->in[0], lines);
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x++)
                add_scaled(job->out + pixel * s->channels,
                           image + (lines[y].offset * s->in[1] + columns[x].offset) * s->channels,
                           lines[y].weight * columns[x].weight, s->channels);
        }
    }
}

void cpu_grid_sample_run(const cpu_thread_pool *thread_pool, const cpu_grid_sample *sample,
                         const float *in, const float *grid, float *out)
{
    const int64_t cost_of_the_taps = 200;
    cpu_run(thread_pool, sample->batch * sample->out_pixels,
            cost_of_the_taps + 4 * sample->channels, sample_pixels,
            &(sample_job){sample, in, grid, out});
}
