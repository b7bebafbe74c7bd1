/* Prepares a picture as timm does with Pillow, rounding where Pillow rounds. */
#include <math.h>
#include <stdlib.h>

#include "image.h"

/* The shorter side is scaled to one size, and the middle is cut out at the other. */
enum {
    SCALED_SIZE = 235,
    SIZE = 224
};

static double cubic(double x)
{
    x = fabs(x);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

/* Scales each row from `width` pixels to `scaled`, and writes its middle as a column of `out`. */
static void scale_rows(const unsigned char *in, int64_t rows, int64_t width, int64_t channels,
                       int64_t scaled, unsigned char *out)
{
    double step = (double)width / (double)scaled, spread = fmax(step, 1);
    for (int64_t x = 0; x < SIZE; x++) {
        double centre = (nearbyint((double)(scaled - SIZE) / 2) + (double)x + 0.5) * step - 0.5;
        int64_t first = (int64_t)fmax(0, ceil(centre - 2 * spread));
        int64_t last = (int64_t)fmin((double)width - 1, centre + 2 * spread);
        for (int64_t y = 0; y < rows; y++) {
            double sums[3] = {0}, total = 0;
            for (int64_t i = first; i <= last; i++) {
                double weight = cubic(((double)i - centre) / spread);
                total += weight;
                for (int c = 0; c < 3; c++)
                    sums[c] += weight * in[(y * width + i) * channels + c];
            }
            for (int c = 0; c < 3; c++)
                out[(x * rows + y) * 3 + c] =
                    (unsigned char)fmin(fmax(sums[c] / total + 0.5, 0), 255);
        }
    }
}

tch_tensor *imagenet_input(tch_scope *s, tch_tensor *image)
{
    static const float means[] = {0.485F, 0.456F, 0.406F}, deviations[] = {0.229F, 0.224F, 0.225F};
    const unsigned char *pixels = tch_tensor_data(s, image);
    int64_t height = tch_tensor_size(s, image, 0), width = tch_tensor_size(s, image, 1);
    int64_t shorter = height < width ? height : width;
    if (pixels == NULL || shorter == 0)
        return NULL;
    struct {
        float input[3][SIZE * SIZE];
        unsigned char square[SIZE * SIZE * 3], columns[];
    } *work = calloc(1, sizeof *work + (size_t)(SIZE * height * 3));
    if (work == NULL) {
        tch_scope_fail(s, TCH_ERR_MEMORY, "out of memory");
        return NULL;
    }
    scale_rows(pixels, height, width, tch_tensor_size(s, image, 2), width * SCALED_SIZE / shorter,
               work->columns);
    scale_rows(work->columns, SIZE, height, 3, height * SCALED_SIZE / shorter, work->square);
    for (int i = 0; i < SIZE * SIZE * 3; i++)
        work->input[i % 3][i / 3] =
            ((float)work->square[i] / 255 - means[i % 3]) / deviations[i % 3];
    tch_tensor *input = tch_tensor_from_data(s, work->input, sizeof work->input, TCH_FLOAT32,
                                             TCH_INTS(1, 3, SIZE, SIZE));
    free(work);
    return input;
}
