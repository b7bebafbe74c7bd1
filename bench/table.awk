# From lines of "case<TAB>who<TAB>seconds" to a table of the best times. Any other line is a note,
# which follows the table once.
function readable(seconds) {
    if (seconds >= 0.1)
        return sprintf("%.3f s", seconds)
    if (seconds >= 1e-4)
        return sprintf("%.2f ms", seconds * 1e3)
    if (seconds >= 1e-6)
        return sprintf("%.2f us", seconds * 1e6)
    return sprintf("%.1f ns", seconds * 1e9)
}

NF != 3 {
    if (!noted[$0]++)
        notes = notes $0 "\n"
    next
}
!($1 in peers) { name[++cases] = $1; peers[$1] = 0 }
!(($1, $2) in best) && $2 != "torchc" { peer[$1, ++peers[$1]] = $2 }
!(($1, $2) in best) || $3 < best[$1, $2] { best[$1, $2] = $3 }

END {
    printf "%-56s %10s  %-15s %10s %6s\n", "", "torchc", "peer", "", "ratio"
    for (i = 1; i <= cases; i++) {
        if (!((name[i], "torchc") in best))
            continue
        ours = best[name[i], "torchc"]
        if (peers[name[i]] == 0)
            printf "%-56s %10s\n", name[i], readable(ours)
        for (j = 1; j <= peers[name[i]]; j++) {
            who = peer[name[i], j]
            theirs = best[name[i], who]
            printf "%-56s %10s  %-15s %10s %6.2f\n", name[i], readable(ours), who, readable(theirs), theirs / ours
        }
    }
    printf "%s", notes
}
