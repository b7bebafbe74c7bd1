# shellcheck shell=sh
# What the packaging tests share. tests/packaging/Makefile.inc sets the variables.
# shellcheck source=tests/scripts/common.sh
. "${top_srcdir:?}/tests/scripts/common.sh"

has_mpi=false
[ ! -f "${top_builddir:?}/lib/libtorchc-mpi.la" ] || has_mpi=true
export has_mpi

# check_with TOOL DESCRIPTION COMMAND...: a test case that is skipped if TOOL is not installed.
check_with() {
    tool=$1
    shift
    if command -v "$tool" >/dev/null; then
        check "$@"
    else
        skip "$1" "$tool is not installed"
    fi
}

# Prints a directory variable of the build, such as libdir.
configured() {
    pkg-config --variable="$1" "$top_builddir/pkgconfig/torchc.pc"
}

# Prints the name of each function in api.json, sorted.
described_functions() {
    python3 -c 'import json, sys
for function in json.load(sys.stdin)["functions"]:
    print(function["name"])' <"$top_srcdir/generated/api.json" | LC_ALL=C sort
}
