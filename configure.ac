AC_PREREQ([2.69])
m4_define([version_major], [0])
m4_define([version_minor], [2])
m4_define([version_patch], [0])
AC_INIT([torchc], [version_major.version_minor.version_patch])
AC_SUBST([VERSION_MAJOR], [version_major])
AC_SUBST([VERSION_MINOR], [version_minor])
AC_SUBST([VERSION_PATCH], [version_patch])

# current:revision:age. A release that adds symbols raises current and age; none may remove one.
AC_SUBST([LIBTOOL_VERSION_INFO], [0:1:0])

AC_CONFIG_SRCDIR([include/torchc/torchc.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

# libtorch's headers make full debug information slow to build and very large.
: "${CXXFLAGS=-g1 -O2}"
AS_IF([test "$with_libtorch" = no], [CXX=no])
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_PROG_CC
AC_PROG_CXX
AC_PROG_AWK
AM_PROG_AR
LT_INIT([disable-static])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg.m4 is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [TORCHC_MISSING([pkg-config], [pkg-config], [pkg-config])])
PKG_INSTALLDIR

TORCHC_COMPILER
TORCHC_LIBTORCH
TORCHC_FORMATS
TORCHC_LITE
TORCHC_MPI

# A release tarball holds what the generator writes.
AM_PATH_PYTHON([3.9], [], [PYTHON=:])
AS_IF([test "$PYTHON" = : && test ! -f "$srcdir/generated/stamp"],
      [TORCHC_MISSING([Python 3.9 or newer], [python3], [python])])

PKG_CHECK_MODULES([CHECK], [check >= 0.13 libffi], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AM_CONDITIONAL([TESTS_KERNELS], [test "$have_check" = yes || test "$with_libtorch" != no])
AS_IF([test "$have_check" = no], [have_check="no: install the packages check and libffi-dev to run make check"])
TORCHC_TORCH_PYTHON
TORCHC_DOXYGEN
TORCHC_CHECKING

TORCHC_CLIENTS

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([
    Makefile
    doc/Doxyfile
    include/torchc/version.h
    packaging/cmake/torchc-config.cmake
    packaging/cmake/torchc-config-version.cmake
    pkgconfig/torchc-lite.pc
    pkgconfig/torchc-lite-uninstalled.pc
    pkgconfig/torchc-mpi.pc
    pkgconfig/torchc-mpi-uninstalled.pc
    pkgconfig/torchc.pc
    pkgconfig/torchc-uninstalled.pc
])
AC_OUTPUT

AC_MSG_RESULT([
  torchc $PACKAGE_VERSION

    prefix          $prefix
    libtorch        $libtorch_summary
    bridge          $CXX $LIBTORCH_CXXFLAGS
    CUDA            $cuda_summary
    MPI             $have_mpi
    NCCL            $have_nccl
    unit tests      $have_check
    PyTorch tests   ${TORCH_PYTHON:-no: they need that PyTorch and NumPy in a Python}
    make doc        $have_doxygen
])
