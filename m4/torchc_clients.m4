# TORCHC_CLIENTS: sets where pkg-config and CMake tell a client to look. Follows TORCHC_LIBTORCH.
# Naming conda's own folders would hand a client conda's LAPACK, zlib and all else. So beside a
# libtorch that brings its runtime, clients get a folder with links to that and to torchc alone.
AC_DEFUN([TORCHC_CLIENTS], [
AS_IF([test -n "$LIBTORCH_RUNTIME"],
      [CLIENT_LIBDIR='${libdir}/torchc' CLIENT_INCLUDEDIR='${libdir}/torchc/include'],
      [CLIENT_LIBDIR='${libdir}' CLIENT_INCLUDEDIR='${includedir}'])
AM_CONDITIONAL([CLIENT_LINKS], [test -n "$LIBTORCH_RUNTIME"])
AC_SUBST([CLIENT_LIBDIR])
AC_SUBST([CLIENT_INCLUDEDIR])

# Outside the system's own folders, a client needs to be told where the library is at run time.
AS_IF([test "$prefix" = /usr && test -z "$LIBTORCH_RUNTIME"],
      [CLIENT_RPATH=], [CLIENT_RPATH="-Wl,-rpath,$CLIENT_LIBDIR"])
AC_SUBST([CLIENT_RPATH])
])
