# shellcheck shell=sh
# What the shell tests share. `make check` sets top_srcdir, top_builddir, CC, CXX and MAKE.
: "${top_srcdir:?}" "${top_builddir:?}"

work=$(mktemp -d)
checks=0
trap 'rm -rf "$work"; echo "1..$checks"' EXIT

# check DESCRIPTION COMMAND...: one test case, which shows the command's output if it fails.
check() {
    description=$1
    shift
    checks=$((checks + 1))
    if ("$@") >"$work/check.log" 2>&1; then
        echo "ok $checks - $description"
    else
        sed 's/^/# /' "$work/check.log"
        echo "not ok $checks - $description"
    fi
}

# skip DESCRIPTION REASON
skip() {
    checks=$((checks + 1))
    echo "ok $checks - $1 # SKIP $2"
}
