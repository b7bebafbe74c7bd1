# TORCHC_ONEDNN: finds oneDNN beside libtorch, or else the system's. Sets ONEDNN_CPPFLAGS and
# ONEDNN_LIBS, which must come after LIBTORCH_LIBS.
AC_DEFUN([TORCHC_ONEDNN], [
AC_ARG_WITH([onednn], [AS_HELP_STRING([--without-onednn],
    [leave matrix products to libtorch @<:@default: use oneDNN if it is found@:>@])])
onednn_summary=no
AS_IF([test "$with_onednn" != no], [
    AS_IF([test "$libtorch_root" != /usr && test -f "$LIBTORCH_LIBDIR/libdnnl.so"],
          [ONEDNN_CPPFLAGS="-isystem $libtorch_root/include"])
    torchc_saved_CPPFLAGS=$CPPFLAGS torchc_saved_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS $ONEDNN_CPPFLAGS"
    LIBS="$libtorch_search -ldnnl $LIBS"
    AC_MSG_CHECKING([for oneDNN on OpenMP])
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <dnnl.h>
        #if DNNL_CPU_RUNTIME != DNNL_RUNTIME_OMP
        #error the thread count reaches oneDNN only through OpenMP
        #endif]], [[return dnnl_version() == 0;]])], [onednn_summary=yes])
    AC_MSG_RESULT([$onednn_summary])
    CPPFLAGS=$torchc_saved_CPPFLAGS LIBS=$torchc_saved_LIBS
    AS_IF([test "$onednn_summary" = yes], [
        ONEDNN_LIBS=-ldnnl
        AC_DEFINE([HAVE_ONEDNN], [1], [Whether oneDNN is used.])
    ], [test "$with_onednn" = yes], [TORCHC_MISSING([oneDNN], [libdnnl-dev], [onednn])],
       [onednn_summary="no: install libdnnl-dev (conda: onednn) for faster linear layers"])
])
AC_SUBST([ONEDNN_CPPFLAGS])
AC_SUBST([ONEDNN_LIBS])
])
