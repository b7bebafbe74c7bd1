# TORCHC_MISSING(WHAT, DEBIAN-PACKAGE, CONDA-PACKAGE): stop, and say what to install.
AC_DEFUN([TORCHC_MISSING], [AC_MSG_ERROR([$1 was not found. Install it:

    apt install $2        (Debian, Ubuntu)
    conda install $3        (conda-forge)
$4])])
