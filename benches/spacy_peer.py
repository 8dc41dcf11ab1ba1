"""Tags the lines of a file with spaCy's small English model, NER only. Run by the Python that peers.sh installs."""

import sys

import spacy

nlp = spacy.load("en_core_web_sm", exclude=["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"])
with open(sys.argv[1], encoding="utf-8") as lines:
    for document in nlp.pipe((line.rstrip("\n") for line in lines), batch_size=256):
        print([(span.start_char, span.end_char, span.label_) for span in document.ents])
