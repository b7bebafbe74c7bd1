# Reads lines of "case<TAB>who<TAB>seconds", for table.awk and chart.awk. Any other line is a note.
function median(which, who,    n, i, j, sorted) {
    n = count[which, who]
    for (i = 1; i <= n; i++) {
        for (j = i; j > 1 && sorted[j - 1] > times[which, who, i]; j--)
            sorted[j] = sorted[j - 1]
        sorted[j] = times[which, who, i]
    }
    return (sorted[int((n + 1) / 2)] + sorted[int(n / 2) + 1]) / 2
}

NF != 3 {
    if (!noted[$0]++)
        notes = notes $0 "\n"
    next
}
!($1 in peers) { name[++cases] = $1; peers[$1] = 0 }
!(($1, $2) in count) && $2 != "torchc" { peer[$1, ++peers[$1]] = $2 }
{ times[$1, $2, ++count[$1, $2]] = $3 + 0 }
