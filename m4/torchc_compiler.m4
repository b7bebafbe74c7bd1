# TORCHC_COMPILER: sets WARNINGS, and finds whether kernels can be chosen by CPU at run time.
AC_DEFUN([TORCHC_COMPILER], [
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNINGS="-Wall -Wextra -Wformat=2 -Wvla"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AS_IF([test "$with_libtorch" != no], [
    AC_LANG_PUSH([C++])
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[class c {};]])], [],
                      [TORCHC_MISSING([A C++ compiler], [g++], [cxx-compiler])])
    AC_LANG_POP([C++])])

AC_CHECK_DECL([__x86_64__])
AM_CONDITIONAL([X86_64], [test "$ac_cv_have_decl___x86_64__" = yes])

AC_ARG_ENABLE([emulated-kernels], [AS_HELP_STRING([--enable-emulated-kernels],
    [also test the AVX-512 kernels' source on AVX2, which takes minutes to compile])])
AM_CONDITIONAL([EMULATED_KERNELS],
               [test "$enable_emulated_kernels,$ac_cv_have_decl___x86_64__" = yes,yes])

# The loader picks a clone before TSan has started, and the instrumented code then crashes.
AS_IF([test "x$enable_sanitizers" = xthread], [torchc_cv_target_clones=no])
AC_CACHE_CHECK([whether functions can be cloned for each CPU], [torchc_cv_target_clones],
    [AC_LINK_IFELSE([AC_LANG_PROGRAM(
        [[__attribute__((target_clones("avx512f", "avx2", "default")))
          static int zero(void) { return 0; }]], [[return zero();]])],
        [torchc_cv_target_clones=yes], [torchc_cv_target_clones=no])])
AS_IF([test "$torchc_cv_target_clones" = yes],
      [AC_DEFINE([HAVE_TARGET_CLONES], [1], [Whether functions can be cloned for each x86 CPU.])])
])
