# TORCHC_CUDA: given a libtorch with CUDA, looks for CUDA's headers, which graphs, memory statistics
# and native streams need. Neither nvcc nor any of CUDA's libraries is used. Adds to
# LIBTORCH_CPPFLAGS and LIBTORCH_LIBS, and sets cuda_summary.
AC_DEFUN([TORCHC_CUDA], [
AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda=PREFIX],
    [where CUDA's headers are, or no to do without CUDA graphs and memory statistics
     @<:@default: beside libtorch, else the toolkit's@:>@])])

# Prints the flag for the first folder that has a file. A wheel's packages lie beside torch, and
# only Triton's has crt/.
torchc_cuda_flag() {
    packages=`dirname "$libtorch_root"`
    AS_CASE([$with_cuda],
        [""|yes], [set "$[]1" "$packages"/nvidia/cu@<:@0-9@:>@* "$packages"/nvidia/cuda_runtime \
            "$packages"/nvidia/cuda_nvcc "$libtorch_root"/targets/* "$packages"/../../../targets/* \
            "$libtorch_root" "$packages"/triton/backends/nvidia "${CUDA_HOME:-/usr/local/cuda}" /usr],
        [set "$[]1" "$with_cuda" "$with_cuda"/targets/*])
    header=$[]1
    shift
    for folder; do
        test -f "$folder/include/$header" || continue
        test "$folder" = /usr || echo "-isystem $folder/include"
        return
    done
}

AS_CASE([$with_cuda], [""|yes|no], [], [
    ls "$with_cuda"/include/cuda_runtime_api.h "$with_cuda"/targets/*/include/cuda_runtime_api.h \
        2>/dev/null | grep . >/dev/null ||
        AC_MSG_ERROR([--with-cuda: there is no include/cuda_runtime_api.h in $with_cuda])])

AC_LANG_PUSH([C++])
AC_MSG_CHECKING([for CUDA's headers])
cuda_headers=no
AS_IF([test "$with_cuda" != no], [
    cuda_cppflags="`torchc_cuda_flag cuda_runtime_api.h` `torchc_cuda_flag crt/host_defines.h`"
    torchc_saved_CPPFLAGS=$CPPFLAGS torchc_saved_CXXFLAGS=$CXXFLAGS torchc_saved_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS $LIBTORCH_CPPFLAGS $cuda_cppflags"
    CXXFLAGS="$CXXFLAGS $LIBTORCH_CXXFLAGS"
    LIBS="$LIBTORCH_LIBS -lc10_cuda $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <c10/cuda/CUDACachingAllocator.h>]],
                                    [[c10::cuda::CUDACachingAllocator::emptyCache();]])],
                   [cuda_headers=yes])
    CPPFLAGS=$torchc_saved_CPPFLAGS CXXFLAGS=$torchc_saved_CXXFLAGS LIBS=$torchc_saved_LIBS])
AC_MSG_RESULT([$cuda_headers])
AC_LANG_POP([C++])

AS_CASE([$cuda_headers,$with_cuda],
    [yes,*], [
        LIBTORCH_CPPFLAGS="$LIBTORCH_CPPFLAGS $cuda_cppflags -DHAVE_CUDA"
        LIBTORCH_LIBS="$LIBTORCH_LIBS -lc10_cuda"
        cuda_summary=yes],
    [no,|no,no], [cuda_summary="yes, but no graphs or memory statistics: they need CUDA's headers (--with-cuda)"],
    [AC_MSG_FAILURE([--with-cuda needs include/cuda_runtime_api.h and include/crt/host_defines.h])])
])
