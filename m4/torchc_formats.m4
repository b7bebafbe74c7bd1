# The libraries that read and write files.
AC_DEFUN([TORCHC_FORMATS], [
PKG_CHECK_MODULES([ZLIB], [zlib >= 1.2.9], [], [TORCHC_MISSING([zlib], [zlib1g-dev], [zlib])])
# zlib's CRC-32 is slower than reading the file. libdeflate's uses the processor's instructions.
PKG_CHECK_MODULES([LIBDEFLATE], [libdeflate >= 1.9], [],
                  [TORCHC_MISSING([libdeflate], [libdeflate-dev], [libdeflate])])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.12], [],
                  [TORCHC_MISSING([jansson], [libjansson-dev], [jansson])])
PKG_CHECK_MODULES([LIBZIP], [libzip >= 1.6], [], [TORCHC_MISSING([libzip], [libzip-dev], [libzip])])

# Only examples/classify.c reads pictures.
PKG_CHECK_MODULES([IMAGES], [libpng libjpeg], [have_images=yes], [have_images=no])
AM_CONDITIONAL([HAVE_IMAGES], [test "$have_images" = yes])
# GNU libiconv's header, which a conda environment has, hides the C library's own functions.
torchc_saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $LIBZIP_CFLAGS $JANSSON_CFLAGS $ZLIB_CFLAGS"
AC_CHECK_DECL([libiconv_open], [LIBZIP_LIBS="$LIBZIP_LIBS -liconv"], [], [[#include <iconv.h>]])
CPPFLAGS=$torchc_saved_CPPFLAGS
])
