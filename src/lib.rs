//! An embeddable, streaming, few-shot named-entity recogniser.
