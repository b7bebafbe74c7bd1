#include "image.h"

#include <errno.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jerror.h>
#include <jpeglib.h>
#include <png.h>

enum {
    MOST_PIXELS = 1 << 27
};

typedef struct {
    unsigned char *pixels;
    int64_t height, width, channels;
    char problem[JMSG_LENGTH_MAX]; /* empty if there is none */
} picture;

static bool allocate(picture *p, int64_t height, int64_t width, int64_t channels)
{
    *p = (picture){.height = height, .width = width, .channels = channels};
    if (height * width <= MOST_PIXELS)
        p->pixels = malloc((size_t)(height * width * channels));
    if (p->pixels == NULL)
        strcpy(p->problem, "the picture is too large");
    return p->pixels != NULL;
}

static void read_png(FILE *file, picture *p)
{
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (png_image_begin_read_from_stdio(&png, file) && allocate(p, png.height, png.width, 4)) {
        png.format = PNG_FORMAT_RGBA;
        png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
        png_image_finish_read(&png, NULL, p->pixels, 0, NULL);
    }
    if (PNG_IMAGE_FAILED(png))
        strcpy(p->problem, png.message);
    png_image_free(&png);
}

static void leave_jpeg(j_common_ptr jpeg)
{
    longjmp(*(jmp_buf *)jpeg->client_data, 1);
}

/* libjpeg only warns about a file that is cut short, and makes up the rest. */
static void check_jpeg_warning(j_common_ptr jpeg, int level)
{
    if (level < 0 && jpeg->err->msg_code == JWRN_JPEG_EOF)
        leave_jpeg(jpeg);
}

static void read_jpeg(FILE *file, picture *p)
{
    jmp_buf on_error;
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = &on_error};
    errors.error_exit = leave_jpeg;
    errors.emit_message = check_jpeg_warning;
    if (setjmp(on_error) == 0) {
        jpeg_create_decompress(&jpeg);
        jpeg_stdio_src(&jpeg, file);
        jpeg_read_header(&jpeg, TRUE);
        jpeg.out_color_space = JCS_RGB;
        if (allocate(p, jpeg.image_height, jpeg.image_width, 3))
            jpeg_start_decompress(&jpeg);
        for (int64_t y = 0; p->pixels != NULL && y < p->height; y++)
            jpeg_read_scanlines(&jpeg, &(JSAMPROW){p->pixels + y * p->width * 3}, 1);
    } else {
        errors.format_message((j_common_ptr)&jpeg, p->problem);
    }
    jpeg_destroy_decompress(&jpeg);
}

static void free_pixels(void *pixels, void *context)
{
    (void)context;
    free(pixels);
}

tch_tensor *image_read(tch_scope *s, const char *path)
{
    picture p = {.problem = "it is neither PNG nor JPEG"};
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        snprintf(p.problem, sizeof p.problem, "%s", strerror(errno));
    } else {
        int first = ungetc(getc(file), file);
        if (first == 0x89 || first == 0xff)
            (first == 0x89 ? read_png : read_jpeg)(file, &p);
        fclose(file);
    }
    if (*p.problem != '\0') {
        char message[FILENAME_MAX];
        snprintf(message, sizeof message, "cannot read \"%s\": %s", path, p.problem);
        tch_scope_fail(s, TCH_ERR_IO, message);
    }
    return tch_tensor_borrow(s, p.pixels, (size_t)(p.height * p.width * p.channels), TCH_UINT8,
                             TCH_INTS(p.height, p.width, p.channels), TCH_ABSENT(tch_ints),
                             free_pixels, NULL);
}
