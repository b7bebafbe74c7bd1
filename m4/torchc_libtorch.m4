# TORCHC_LIBTORCH: finds libtorch, which has no .pc file. Sets LIBTORCH_VERSION, LIBTORCH_LIBDIR,
# LIBTORCH_CPPFLAGS, LIBTORCH_CXXFLAGS, LIBTORCH_LIBS and LIBTORCH_RUNTIME.
AC_DEFUN([TORCHC_LIBTORCH], [
AC_ARG_WITH([libtorch], [AS_HELP_STRING([--with-libtorch=PREFIX],
    [a conda or Python environment, a wheel's torch folder, the unpacked zip, or /usr
     @<:@default: the active environment's, else the system's@:>@; with "no", only libtorchc-lite is built])])
AM_CONDITIONAL([HAVE_LIBTORCH], [test "$with_libtorch" != no])
AS_IF([test "$with_libtorch" = no], [libtorch_summary="no: only libtorchc-lite is built"], [
    _TORCHC_FIND_LIBTORCH
    _TORCHC_LIBTORCH_FLAGS
    _TORCHC_PROBE_LIBTORCH
    libtorch_summary="$LIBTORCH_VERSION in $LIBTORCH_LIBDIR"])
AS_IF([test "$libtorch_cuda" = yes], [TORCHC_CUDA], [cuda_summary=no])
AC_SUBST([LIBTORCH_VERSION])
AC_SUBST([LIBTORCH_LIBDIR])
AC_SUBST([LIBTORCH_CPPFLAGS])
AC_SUBST([LIBTORCH_CXXFLAGS])
AC_SUBST([LIBTORCH_LIBS])
AC_SUBST([LIBTORCH_RUNTIME])
])

AC_DEFUN([_TORCHC_FIND_LIBTORCH], [
torchc_try_prefix() {
    for root in "$[]1" "$[]1"/lib/python3*/site-packages/torch; do
        test -f "$root/include/ATen/core/Tensor.h" || continue
        for lib in "lib/`$CC -print-multiarch 2>/dev/null`" lib64 lib; do
            test -f "$root/$lib/libtorch_cpu.so" || continue
            libtorch_root=`cd "$root" && pwd`
            LIBTORCH_LIBDIR=`cd "$root/$lib" && pwd`
            return 0
        done
    done
    return 1
}
torchc_try_python() {
    found=`python3 -c "import importlib.util, sys; print($[]1)" 2>/dev/null` &&
        test "$found" != /usr && torchc_try_prefix "$found"
}

AC_MSG_CHECKING([for libtorch])
AS_CASE([$with_libtorch],
    [""|yes], [
        { test -n "$CONDA_PREFIX" && torchc_try_prefix "$CONDA_PREFIX"; } ||
        torchc_try_python "importlib.util.find_spec('torch').submodule_search_locations@<:@0@:>@" ||
        torchc_try_python sys.prefix || torchc_try_prefix /usr/local || torchc_try_prefix /usr ||
        TORCHC_MISSING([libtorch], [libtorch-dev libopenblas0-openmp], [pytorch-cpu], [    pip install torch

or say where it is with --with-libtorch=PREFIX. --without-libtorch builds only libtorchc-lite.])],
    [torchc_try_prefix "$with_libtorch" || AC_MSG_ERROR(
        [there is no libtorch in $with_libtorch: it needs include/ATen and lib/libtorch_cpu.so])])
AC_MSG_RESULT([$libtorch_root])
AS_CASE([$libtorch_root], [*" "*], [AC_MSG_ERROR([libtool cannot use a path with a space in it])])
])

AC_DEFUN([_TORCHC_LIBTORCH_FLAGS], [
LIBTORCH_CPPFLAGS="-isystem $libtorch_root/include/torch/csrc/api/include"
libtorch_search=
# The compiler searches the system's folders by itself, also under --with-sysroot.
AS_IF([test "$libtorch_root" != "$lt_sysroot/usr"], [
    LIBTORCH_CPPFLAGS="-isystem $libtorch_root/include $LIBTORCH_CPPFLAGS"
    libtorch_search="-L$LIBTORCH_LIBDIR -Wl,-rpath,$LIBTORCH_LIBDIR"])
LIBTORCH_LIBS="$libtorch_search -ltorch_cpu -lc10"

# conda's libtorch needs conda's C++ and OpenMP runtimes, of which a process can have one each.
LIBTORCH_RUNTIME=
AS_IF([test "$libtorch_root" != /usr && test -f "$LIBTORCH_LIBDIR/libstdc++.so.6"], [
    for library in libstdc++.so.6 libgcc_s.so.1 libgomp.so.1; do
        test -f "$LIBTORCH_LIBDIR/$library" && LIBTORCH_RUNTIME="$LIBTORCH_RUNTIME $library"
    done])

# Nothing refers to libtorch_cuda by name. One argument, or libtool would reorder its parts.
libtorch_cuda=no
AS_IF([test -f "$LIBTORCH_LIBDIR/libtorch_cuda.so"], [
    libtorch_cuda=yes
    LIBTORCH_LIBS="$LIBTORCH_LIBS -Wl,--push-state,--no-as-needed,-ltorch_cuda,--pop-state"])

# The very OpenMP runtime that libtorch uses, or two would load and thread counts would miss one.
torchc_needed() {
    $OBJDUMP -p "$LIBTORCH_LIBDIR/libtorch_cpu.so" |
        sed -n "s/^ *NEEDED *\($[]1.*\)/-l:\1/p" | sed 1q
}
libtorch_openmp=`torchc_needed 'lib@<:@gi@:>@*omp'`
LIBTORCH_LIBS="$LIBTORCH_LIBS ${libtorch_openmp:--lgomp} `torchc_needed libglog`"
])

AC_DEFUN([_TORCHC_PROBE_LIBTORCH], [
AC_LANG_PUSH([C++])
torchc_saved_CPPFLAGS=$CPPFLAGS torchc_saved_CXXFLAGS=$CXXFLAGS torchc_saved_LIBS=$LIBS
CPPFLAGS="$CPPFLAGS $LIBTORCH_CPPFLAGS"
LIBS="$LIBTORCH_LIBS $LIBS"

AC_MSG_CHECKING([libtorch's version])
LIBTORCH_VERSION=`printf '%s\n' '@%:@include <torch/version.h>' 'version TORCH_VERSION' |
    $CXXCPP $CPPFLAGS -P -x c++ - | sed -n 's/^version *"\(.*\)".*/\1/p'`
AC_MSG_RESULT([${LIBTORCH_VERSION:-unknown}])
AS_CASE([$LIBTORCH_VERSION],
    [1.13.*], [standards=17],
    [""|0.*|1.*], [AC_MSG_ERROR([torchc needs libtorch 1.13 or newer])],
    [standards="20 17"])

# Wheels before 2.7 may have the old std::string, which only linking can tell.
AC_MSG_CHECKING([for the flags that libtorch needs])
LIBTORCH_CXXFLAGS=
for standard in $standards; do
    for abi in 1 0; do
        flags="-std=c++$standard -D_GLIBCXX_USE_CXX11_ABI=$abi"
        CXXFLAGS="$torchc_saved_CXXFLAGS $flags"
        AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <c10/core/Device.h>]],
                                        [[return c10::Device(std::string("cpu")).is_cuda();]])],
                       [LIBTORCH_CXXFLAGS=$flags; break 2])
    done
done
AC_MSG_RESULT([${LIBTORCH_CXXFLAGS:-none work}])
AS_IF([test -z "$LIBTORCH_CXXFLAGS"],
      [AC_MSG_FAILURE([cannot link a program with the libtorch in $libtorch_root])])

CPPFLAGS=$torchc_saved_CPPFLAGS CXXFLAGS=$torchc_saved_CXXFLAGS LIBS=$torchc_saved_LIBS
AC_LANG_POP([C++])
])

# TORCHC_TORCH_PYTHON: sets TORCH_PYTHON to a Python whose PyTorch is that same libtorch, if any.
AC_DEFUN([TORCHC_TORCH_PYTHON], [
AC_ARG_VAR([TORCH_PYTHON], [a Python whose PyTorch uses the chosen libtorch, for the tests])
AC_MSG_CHECKING([for a Python with that PyTorch])
for python in "$libtorch_root/bin/python3" "$libtorch_root/../../../../bin/python3" python3; do
    test -z "$TORCH_PYTHON" && test "$with_libtorch" != no || break
    TORCH_PYTHON=`"$python" -c "
import os, sys, numpy, torch
if os.path.realpath('$LIBTORCH_LIBDIR/libtorch_cpu.so') in open('/proc/self/maps').read():
    print(sys.executable)" 2>&AS_MESSAGE_LOG_FD`
done
AC_MSG_RESULT([${TORCH_PYTHON:-no}])
])
