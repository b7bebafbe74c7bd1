# The libraries that read and write files.
AC_DEFUN([TORCHC_FORMATS], [
PKG_CHECK_MODULES([ZLIB], [zlib >= 1.2.9], [], [TORCHC_MISSING([zlib], [zlib1g-dev], [zlib])])
# zlib's CRC-32 is slower than reading the file. libdeflate's uses the processor's instructions.
PKG_CHECK_MODULES([LIBDEFLATE], [libdeflate >= 1.9], [],
                  [TORCHC_MISSING([libdeflate], [libdeflate-dev], [libdeflate])])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.12], [],
                  [TORCHC_MISSING([jansson], [libjansson-dev], [jansson])])
PKG_CHECK_MODULES([LIBZIP], [libzip >= 1.6], [], [TORCHC_MISSING([libzip], [libzip-dev], [libzip])])
# Tokenizers. PCRE2 has had Unicode's binary properties since 10.40.
PKG_CHECK_MODULES([TEXT], [libpcre2-8 >= 10.40 libutf8proc >= 2.5], [],
                  [TORCHC_MISSING([PCRE2 10.40 and utf8proc], [libpcre2-dev libutf8proc-dev],
                                  [pcre2 libutf8proc])])

# Only examples read sound and pictures.
PKG_CHECK_MODULES([SNDFILE], [sndfile], [have_sndfile=yes], [have_sndfile=no])
AM_CONDITIONAL([HAVE_SNDFILE], [test "$have_sndfile" = yes])
PKG_CHECK_MODULES([IMAGES], [libpng libjpeg], [have_images=yes], [have_images=no])
AM_CONDITIONAL([HAVE_IMAGES], [test "$have_images" = yes])
# GNU libiconv's header, which a conda environment has, hides the C library's own functions.
torchc_saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $LIBZIP_CFLAGS $JANSSON_CFLAGS $ZLIB_CFLAGS"
AC_CHECK_DECL([libiconv_open], [LIBZIP_LIBS="$LIBZIP_LIBS -liconv"], [], [[#include <iconv.h>]])
CPPFLAGS=$torchc_saved_CPPFLAGS
])
