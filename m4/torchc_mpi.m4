# TORCHC_MPI: finds MPI and NCCL for libtorchc-mpi. Sets have_mpi and have_nccl. Follows
# TORCHC_LIBTORCH.
AC_DEFUN([TORCHC_MPI], [
AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi],
    [build libtorchc-mpi @<:@default: if MPI is found@:>@])], [], [with_mpi=auto])
AC_ARG_WITH([nccl], [AS_HELP_STRING([--with-nccl],
    [move tensors between GPUs through NCCL @<:@default: if it is found, and libtorch has CUDA@:>@])],
    [], [with_nccl=auto])
AC_ARG_VAR([NCCL_CFLAGS], [where nccl.h and cuda_runtime_api.h are])
AC_ARG_VAR([NCCL_LIBS], [linker flags for NCCL and the CUDA runtime @<:@-lnccl -lcudart@:>@])
AC_ARG_VAR([MPIRUN], [Open MPI's launcher, for the tests and the benchmark])

have_mpi=no
AS_IF([test "$with_libtorch" = no], [with_mpi=no])
AS_IF([test "$with_mpi" != no], [
    PKG_CHECK_MODULES([MPI], [mpi-c], [have_mpi=yes],
                      [PKG_CHECK_MODULES([OMPI], [ompi-c],
                                         [have_mpi=yes MPI_CFLAGS=$OMPI_CFLAGS MPI_LIBS=$OMPI_LIBS], [:])])
    AC_PATH_PROG([MPIRUN], [mpirun])])
AS_IF([test "$have_mpi" = no && test "$with_mpi" != no && test "$with_mpi" != auto],
      [TORCHC_MISSING([Open MPI], [libopenmpi-dev openmpi-bin], [openmpi])])
AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])

have_nccl=no
AS_CASE([$have_mpi,$with_nccl,$libtorch_cuda], [yes,yes,*|yes,auto,yes], [_TORCHC_NCCL])
AS_IF([test "$have_nccl" = no && test "$with_nccl" = yes],
      [AC_MSG_FAILURE([--with-nccl needs MPI, NCCL 2.14 or newer, and the CUDA runtime: see NCCL_CFLAGS and NCCL_LIBS in --help])])
AM_CONDITIONAL([HAVE_NCCL], [test "$have_nccl" = yes])
])

AC_DEFUN([_TORCHC_NCCL], [
# PyTorch's wheel brings both, in a folder beside its own and with versioned names only.
AS_IF([test -z "$NCCL_LIBS" && test -f "$libtorch_root/../nvidia/nccl/include/nccl.h"], [
    for library in "$libtorch_root"/../nvidia/nccl/lib/libnccl.so.? \
                   "$libtorch_root"/../nvidia/*/lib/libcudart.so.??; do
        folder=`cd "${library%/lib/*}" && pwd`
        NCCL_CFLAGS="$NCCL_CFLAGS -isystem $folder/include"
        NCCL_LIBS="$NCCL_LIBS -L$folder/lib -Wl,-rpath,$folder/lib -l:`basename "$library"`"
    done])
: "${NCCL_LIBS:=-lnccl -lcudart}"

AC_MSG_CHECKING([for NCCL])
torchc_saved_CPPFLAGS=$CPPFLAGS torchc_saved_LIBS=$LIBS
CPPFLAGS="$CPPFLAGS $NCCL_CFLAGS"
LIBS="$NCCL_LIBS $LIBS"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <cuda_runtime_api.h>
#include <nccl.h>]], [[return ncclCommFinalize(0) + (int)cudaGetLastError();]])],
               [have_nccl=yes])
CPPFLAGS=$torchc_saved_CPPFLAGS LIBS=$torchc_saved_LIBS
AC_MSG_RESULT([$have_nccl])
])
