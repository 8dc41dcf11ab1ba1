# Turns a line of `fsner tag --field text` into an example. The teacher often takes in an elided article, as in l’Europe.
def elided: .text | (match("^([LlDd]$|(L|\\p{Ll}*)['’])") | .length) // 0;
{text, spans: [.fsner.spans[] | {start: (.start + elided), "end": .["end"], "label": .["label"]} | select(.start < .["end"])]}
