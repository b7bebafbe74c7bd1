# After times.awk: an SVG chart of the plan suite on one thread, as speed relative to ONNX Runtime.
function text(x, y, anchor, words) {
    printf "<text x='%d' y='%d' text-anchor='%s'>%s</text>\n", x, y, anchor, words
}

function box(x, y, width, bar) {
    printf "<rect x='%d' y='%d' width='%d' height='11' fill='%s'/>\n", x, y, width, colour[bar]
}

function speed_of(model, bar,    which) {
    which = model (label[bar] ~ /int8/ ? ", int8" : "")
    if (!((which, runner[bar]) in count) || !((model, "ONNX Runtime") in count))
        return 0
    return median(model, "ONNX Runtime") / median(which, runner[bar])
}

END {
    models = split("MiniLM-L6, 1 x 24 tokens|BERT-base, 1 x 24 tokens|timm's ViT-S/16, 224x224|" \
        "Whisper-tiny's encoder, 30 s|timm's ResNet-50, 224x224|MobileNetV2, 224x224", title, "|")
    bars = split("ONNX Runtime|OpenVINO|torchc|ONNX Runtime, int8|torchc, int8", label, "|")
    split("ONNX Runtime|OpenVINO|torchc|ORT int8|torchc", runner, "|")
    split("#c4c4c4|#8c8c8c|#2b6cb0|#f3cfa6|#d9730d", colour, "|")
    height = 60
    for (m = 1; m <= models; m++) {
        for (b = 1; b <= bars; b++) {
            speed[m, b] = speed_of(title[m], b)
            most = speed[m, b] > most ? speed[m, b] : most
            height += 13 * (speed[m, b] > 0)
        }
        height += 10 * (speed[m, 1] > 0)
    }
    printf "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='%d' font-family='sans-serif'", height
    print " font-size='12'>\n<rect width='100%' height='100%' fill='white'/>"
    text(360, 18, "middle", "Speed on one thread, as a multiple of ONNX Runtime's in float32")
    x = 80
    for (b = 1; b <= bars; b++) {
        box(x, 30, 11, b)
        text(x + 16, 40, "start", label[b])
        x += 40 + 7 * length(label[b])
    }
    y = 58
    for (m = 1; m <= models; m++) {
        if (speed[m, 1] == 0)
            continue
        text(200, y + 30, "end", title[m])
        for (b = 1; b <= bars; b++) {
            if (speed[m, b] == 0)
                continue
            box(210, y, 460 * speed[m, b] / most, b)
            text(215 + 460 * speed[m, b] / most, y + 10, "start", sprintf("%.2f", speed[m, b]))
            y += 13
        }
        y += 10
    }
    print "</svg>"
}
