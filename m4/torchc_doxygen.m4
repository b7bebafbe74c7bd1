# TORCHC_DOXYGEN: sets DOXYGEN, DOXYGEN_AWESOME and the conditional HAVE_DOXYGEN, for make doc.
AC_DEFUN([TORCHC_DOXYGEN], [
AC_ARG_VAR([DOXYGEN], [Doxygen, for make doc])
AC_ARG_VAR([DOXYGEN_AWESOME], [the folder that holds doxygen-awesome.css, for make doc])
AC_PATH_PROG([DOXYGEN], [doxygen])

AC_MSG_CHECKING([for doxygen-awesome-css])
for folder in /usr/local/share/doxygen-awesome-css /usr/share/doxygen-awesome-css; do
    test -z "$DOXYGEN_AWESOME" && test -f "$folder/doxygen-awesome.css" && DOXYGEN_AWESOME=$folder
done
AC_MSG_RESULT([${DOXYGEN_AWESOME:-no}])

AS_IF([test -n "$DOXYGEN" && test -n "$DOXYGEN_AWESOME"], [have_doxygen=yes],
      [have_doxygen="no: install the packages doxygen and doxygen-awesome-css"])
AM_CONDITIONAL([HAVE_DOXYGEN], [test "$have_doxygen" = yes])
])
