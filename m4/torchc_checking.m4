# TORCHC_CHECKING: the options of builds that are made for testing. Call it after every probe, so
# that none runs under a sanitizer.
AC_DEFUN([TORCHC_CHECKING], [
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers=address|thread],
    [build with ASan, LeakSanitizer and UBSan, or with TSan])], [], [enable_sanitizers=no])
AC_ARG_ENABLE([coverage], [AS_HELP_STRING([--enable-coverage],
    [count the lines of C that run, for make coverage])])
AC_ARG_ENABLE([unity-build], [AS_HELP_STRING([--enable-unity-build],
    [compile the bridge as one file: less work for a one-time build on few cores])])

AS_CASE([$enable_sanitizers],
    [no], [sanitize= SANITIZER=],
    [yes | address], [sanitize="-fsanitize=address,undefined -fno-sanitize-recover=all" SANITIZER=asan
                      CFLAGS="$CFLAGS -fsanitize=float-cast-overflow"],
    [thread], [sanitize=-fsanitize=thread SANITIZER=tsan],
    [AC_MSG_ERROR([--enable-sanitizers takes address or thread, not $enable_sanitizers])])
AC_SUBST([SANITIZER])
AS_IF([test -n "$sanitize"], [
    CFLAGS="$CFLAGS $sanitize -fno-omit-frame-pointer"
    # The vptr check needs type information that libtorch does not export.
    CXXFLAGS="$CXXFLAGS $sanitize -fno-sanitize=vptr -fno-omit-frame-pointer"
    LDFLAGS="$LDFLAGS $sanitize"])
AS_IF([test "$enable_coverage" = yes], [CFLAGS="$CFLAGS --coverage" LDFLAGS="$LDFLAGS --coverage"])
AM_CONDITIONAL([SANITIZED], [test -n "$sanitize"])
AM_CONDITIONAL([UNITY_BUILD], [test "$enable_unity_build" = yes])
])
