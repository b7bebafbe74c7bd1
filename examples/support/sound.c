#include "sound.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <sndfile.h>

enum {
    MOST_SAMPLES = 1 << 30,
    BLOCK = 1 << 14,
    /* The resampling filter is a sinc in a Hann window, kept as a table. */
    ZERO_CROSSINGS = 12,
    STEPS_PER_CROSSING = 512,
    TABLE_SIZE = ZERO_CROSSINGS * STEPS_PER_CROSSING
};

/* Returns how many frames there were, which a damaged file's header may overstate. */
static size_t read_mono(SNDFILE *file, const SF_INFO *info, float *mono)
{
    float block[BLOCK];
    sf_count_t count = 0;
    for (sf_count_t got; (got = sf_readf_float(file, block, BLOCK / info->channels)) > 0;) {
        for (sf_count_t i = 0; i < got && count < info->frames; i++, count++) {
            for (int channel = 0; channel < info->channels; channel++)
                mono[count] += block[i * info->channels + channel] / (float)info->channels;
        }
    }
    return (size_t)count;
}

/* `step` is the distance between new samples, in old ones. */
static void resample(const float *in, size_t in_count, float *out, size_t out_count, double step)
{
    if (step == 1) {
        memcpy(out, in, out_count * sizeof *out);
        return;
    }
    float filter[TABLE_SIZE + 1] = {1};
    for (int i = 1; i <= TABLE_SIZE; i++) {
        double x = M_PI * i / STEPS_PER_CROSSING;
        filter[i] = (float)(sin(x) / x * (1 + cos(x / ZERO_CROSSINGS)) / 2);
    }
    double cutoff = fmin(1, 1 / step), reach = ZERO_CROSSINGS / cutoff;
    for (size_t i = 0; i < out_count; i++) {
        double at = (double)i * step;
        long last = (long)fmin((double)in_count - 1, at + reach);
        float sum = 0;
        for (long j = (long)ceil(fmax(0, at - reach)); j <= last; j++)
            sum += in[j] * filter[(int)(fabs((double)j - at) * cutoff * STEPS_PER_CROSSING)];
        out[i] = sum * (float)cutoff;
    }
}

static tch_tensor *fail(tch_scope *s, const char *path, const char *problem)
{
    char message[FILENAME_MAX];
    snprintf(message, sizeof message, "cannot read \"%s\": %s", path, problem);
    tch_scope_fail(s, TCH_ERR_IO, message);
    return NULL;
}

tch_tensor *sound_read(tch_scope *s, const char *path, int rate)
{
    SF_INFO info = {0};
    SNDFILE *file = sf_open(path, SFM_READ, &info);
    if (file == NULL)
        return fail(s, path, sf_strerror(NULL));
    double step = (double)info.samplerate / rate;
    bool fits = (double)info.frames < MOST_SAMPLES * fmin(1, step);
    float *mono = fits ? calloc((size_t)info.frames + 1, sizeof *mono) : NULL;
    size_t frames = mono != NULL ? read_mono(file, &info, mono) : 0;
    sf_close(file);
    size_t count = (size_t)((double)frames / step);
    float *samples = mono != NULL ? malloc((count + 1) * sizeof *samples) : NULL;
    if (samples != NULL)
        resample(mono, frames, samples, count, step);
    tch_tensor *sound = samples != NULL
                            ? tch_tensor_from_data(s, samples, count * sizeof *samples, TCH_FLOAT32,
                                                   TCH_INTS((int64_t)count))
                            : fail(s, path, "it is too long");
    free(samples);
    free(mono);
    return sound;
}

size_t sound_find_pause(const float *samples, size_t first, size_t last, int rate)
{
    size_t width = (size_t)rate / 5, best = last;
    double energy = 0, least = INFINITY;
    for (size_t i = first; i < last; i++) {
        energy += (double)samples[i] * samples[i];
        if (i < first + width)
            continue;
        energy -= (double)samples[i - width] * samples[i - width];
        if (energy <= least) {
            least = energy;
            best = i - width / 2;
        }
    }
    return best;
}
