"""The hierarchy of types, the true label, the label table and its draft."""
