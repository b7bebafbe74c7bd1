# From lines of "case<TAB>who<TAB>seconds" to a table of the best times.
function readable(seconds) {
    if (seconds >= 0.1)
        return sprintf("%.3f s", seconds)
    if (seconds >= 1e-4)
        return sprintf("%.2f ms", seconds * 1e3)
    if (seconds >= 1e-6)
        return sprintf("%.2f us", seconds * 1e6)
    return sprintf("%.1f ns", seconds * 1e9)
}

!(($1, $2) in best) && $2 != "torchc" { name[++rows] = $1; peer[rows] = $2 }
!(($1, $2) in best) || $3 < best[$1, $2] { best[$1, $2] = $3 }

END {
    printf "%-44s %10s  %-15s %10s %6s\n", "", "torchc", "peer", "", "ratio"
    for (i = 1; i <= rows; i++) {
        ours = best[name[i], "torchc"]
        theirs = best[name[i], peer[i]]
        printf "%-44s %10s  %-15s %10s %6.2f\n", name[i], readable(ours), peer[i], readable(theirs), theirs / ours
    }
}
