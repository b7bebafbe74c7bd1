# TORCHC_LITE: finds what libtorchc-lite needs beside the engine's libraries, and sets
# LITE_PRIVATE_LIBS to what a client of its static archive links with. Follows TORCHC_FORMATS.
AC_DEFUN([TORCHC_LITE], [
AC_OPENMP
AS_IF([test -z "$OPENMP_CFLAGS"], [TORCHC_MISSING([A C compiler with OpenMP], [gcc], [c-compiler])])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$OBJCOPY"], [TORCHC_MISSING([objcopy], [binutils], [binutils])])
AC_SUBST([LITE_PRIVATE_LIBS],
         ["$ZLIB_LIBS $LIBZIP_LIBS $LIBDEFLATE_LIBS $JANSSON_LIBS $TEXT_LIBS $OPENMP_CFLAGS -lm -lpthread"])
])
