# After times.awk: a table of the median times, and then each note once.
function readable(seconds) {
    if (seconds >= 0.1)
        return sprintf("%.3f s", seconds)
    if (seconds >= 1e-4)
        return sprintf("%.2f ms", seconds * 1e3)
    if (seconds >= 1e-6)
        return sprintf("%.2f us", seconds * 1e6)
    return sprintf("%.1f ns", seconds * 1e9)
}

END {
    printf "%-56s %10s  %-15s %10s %6s\n", "", "torchc", "peer", "", "ratio"
    for (i = 1; i <= cases; i++) {
        if (!((name[i], "torchc") in count))
            continue
        ours = median(name[i], "torchc")
        if (peers[name[i]] == 0)
            printf "%-56s %10s\n", name[i], readable(ours)
        for (j = 1; j <= peers[name[i]]; j++) {
            who = peer[name[i], j]
            theirs = median(name[i], who)
            printf "%-56s %10s  %-15s %10s %6.2f\n", name[i], readable(ours), who, readable(theirs), theirs / ours
        }
    }
    printf "%s", notes
}
