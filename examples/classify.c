/* Image classification: says what is in a photograph, with an exported ResNet.
 *
 *     python export/classify.py resnet18
 *     cc classify.c support/{image,imagenet,lines}.c -lm -o classify \
 *         $(pkg-config --cflags --libs torchc libpng libjpeg)    # or torchc-lite
 *     ./classify resnet18 cat.jpg
 */
#include <stdio.h>

#include <torchc/torchc.h>

#include "support/image.h"
#include "support/lines.h"

enum {
    CLASSES = 1000,
    SHOWN = 5
};

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s FOLDER IMAGE\n", argv[0]);
        return 2;
    }
    char path[FILENAME_MAX];
    tch_scope *s = tch_scope_open(NULL);
    snprintf(path, sizeof path, "%s/labels.txt", argv[1]);
    line_list labels = lines_read(s, path);
    if (labels.count != CLASSES)
        tch_scope_fail(s, TCH_ERR_FORMAT, "labels.txt must have a line for each of 1000 classes");
    snprintf(path, sizeof path, "%s/model.pt2", argv[1]);
    tch_plan *plan = tch_plan_from_model(s, tch_model_load(s, path), TCH_ABSENT(tch_tensors), NULL);

    float chances[CLASSES];
    tch_tensor *result = tch_plan_forward(s, plan, imagenet_input(s, image_read(s, argv[2])));
    if (tch_tensor_read(s, result, TCH_FLOAT32, chances, sizeof chances) == TCH_OK)
        lines_print_best(labels, chances, SHOWN);
    lines_free(labels);
    return tch_scope_close(s) != TCH_OK; /* prints the first error, if there was one */
}
